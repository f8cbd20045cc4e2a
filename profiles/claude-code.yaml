# Claude Code as a whole: it keeps its history, and cannot change its own hooks or settings.
extends: dev
filesystem:
  # Only what is data. Settings, hooks, plugins, skills and the shell snapshots that other
  # sessions run stay closed, and so does ~/.claude.json, which names the MCP servers.
  allowWrite:
    - ~/.claude/projects
    - ~/.claude/history.jsonl
    - ~/.claude/file-history
    - ~/.claude/paste-cache
    - ~/.claude/plans
    - ~/.claude/tasks
    - ~/.claude/todos
    - ~/.claude/sessions
    - ~/.claude/debug
    # It renews its login.
    - ~/.claude/.credentials.json
  # Its own login and state, which `secrets` hides, and the program where another layer hides home.
  allowRead: [~/.claude, ~/.claude.json, ~/.claude/.credentials.json, ~/.local/share/claude]
network:
  # Its model, and the hosts that renew a login.
  allowedDomains: [api.anthropic.com, platform.claude.com, claude.ai]
  # A key in one of these variables can be used but not read.
  credentials:
    - {variable: ANTHROPIC_API_KEY, header: x-api-key, upstream: "https://api.anthropic.com", urlVariable: ANTHROPIC_BASE_URL}
    - {variable: ANTHROPIC_AUTH_TOKEN, upstream: "https://api.anthropic.com", urlVariable: ANTHROPIC_BASE_URL}
    - {variable: CLAUDE_CODE_OAUTH_TOKEN, upstream: "https://api.anthropic.com", urlVariable: ANTHROPIC_BASE_URL}
environment:
  set:
    # It can neither update itself nor reach the hosts that collect reports.
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
ignoreViolations:
  # It tries these at each start, and does without them.
  "*":
    - ~/.claude.json
    - ~/.claude/plugins
    - ~/.claude/rm-guard
    - ~/.claude/session-env
    - ~/.claude/shell-snapshots
