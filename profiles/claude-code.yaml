# Claude Code as a whole: it keeps its history, and cannot change its own hooks or settings.
extends: dev
program: claude
# Its own sandbox is off in here, so the short form obeys what these ask of that.
claudeSettings:
  - ~/.claude/settings.json
  - ${env:CLAUDE_CONFIG_DIR}/settings.json
  - ${project}/.claude/settings.json
  - ${project}/.claude/settings.local.json
  - .claude/settings.json
  - .claude/settings.local.json
filesystem:
  homeNames: [claude-code]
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
    - ${env:CLAUDE_CONFIG_DIR}/{projects,history.jsonl,file-history,paste-cache,plans,tasks,todos,sessions,debug}
    # It renews its login. The old one is spent by then, so each step of saving must be allowed.
    - ~/.claude/{.credentials.json,.credentials.json.tmp.*,.oauth_refresh.lock*,.storage-write.lock}
    - ${env:CLAUDE_CONFIG_DIR}/{.credentials.json,.credentials.json.tmp.*,.oauth_refresh.lock*,.storage-write.lock}
  # They stay closed where a link, a variable or another layer puts them in a writable folder.
  denyWrite:
    - ~/.claude.json
    - ${privateHome}/.claude.json
    - ${privateHome}/.claude/settings.json
    - ~/.claude/settings.json
    - ~/.claude/remote-settings.json
    - ~/.claude/hooks
    - ~/.claude/plugins
    - ~/.claude/skills
    - ~/.claude/agents
    - ~/.claude/commands
    - ~/.claude/shell-snapshots
    - ~/.claude/session-env
    - ${env:CLAUDE_CONFIG_DIR}/.claude.json
    - ${env:CLAUDE_CONFIG_DIR}/settings.json
    - ${env:CLAUDE_CONFIG_DIR}/remote-settings.json
    - ${env:CLAUDE_CONFIG_DIR}/hooks
    - ${env:CLAUDE_CONFIG_DIR}/plugins
    - ${env:CLAUDE_CONFIG_DIR}/skills
    - ${env:CLAUDE_CONFIG_DIR}/agents
    - ${env:CLAUDE_CONFIG_DIR}/commands
    - ${env:CLAUDE_CONFIG_DIR}/shell-snapshots
    - ${env:CLAUDE_CONFIG_DIR}/session-env
  # Its own login and state, which `secrets` hides, and the program. The private home links to them.
  allowRead:
    - ~/.claude
    # Each of these may be a link into a folder of dotfiles.
    - ~/.claude/{settings.json,CLAUDE.md,rules,hooks,skills,agents,commands}
    - ~/.claude.json
    - ~/.claude/.credentials.json
    - ${env:CLAUDE_CONFIG_DIR}
    - ${env:CLAUDE_CONFIG_DIR}/.claude.json
    - ${env:CLAUDE_CONFIG_DIR}/.credentials.json
    - ~/.local/share/claude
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
    - ~/.claude.lock
    - ~/.claude/backups
    - ~/.claude/.last-cleanup
    - ~/.claude/plugins
    - ~/.claude/rm-guard
    - ~/.claude/session-env
    - ~/.claude/shell-snapshots
