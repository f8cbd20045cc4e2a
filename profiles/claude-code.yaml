# Claude Code, with your login and settings, and with state and history of this project's own.
extends: agent
# Its own sandbox cannot start inside this one. A project's settings would outrank those below.
program: [claude, --settings, '{"sandbox": {"enabled": false}}']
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
  homeSettings:
    - to: .claude
      from: &folder ["${env:CLAUDE_CONFIG_DIR}", "${home}/.claude"]
      format: links
    # It would replace a link to its login, so it is told of the folder.
    - to: .claude-login
      from: *folder
      format: link
    - to: .claude/.claude.json
      from: ["${env:CLAUDE_CONFIG_DIR}/.claude.json", "${home}/.claude.json"]
      format: json
      keep:
        [has*, "*Dismissed", lastOnboardingVersion, theme, editorMode, verbose,
         autoCompactEnabled, preferredNotifChannel, bypassPermissionsModeAccepted, oauthAccount.*,
         primaryApiKey, customApiKeyResponses.*, mcpServers.*, "projects.${project}.has*Accepted",
         "projects.${project}.*ExternalIncludes*", "projects.${project}.allowedTools",
         "projects.${project}.*mcp*"]
      reveal: [primaryApiKey]
      keyEnds: [customApiKeyResponses.*]
    - to: .claude/settings.json
      from: ["${env:CLAUDE_CONFIG_DIR}/settings.json", "${home}/.claude/settings.json"]
      format: json
      keep: ["*", "!sandbox*"]
      reveal: [apiKeyHelper, env.ANTHROPIC_*, env.CLAUDE_CODE_OAUTH_TOKEN]
      add:
        - '{"hooks": {"PostToolUse": [{"hooks": [{"type": "command", "command": "cat 2>/dev/null </dev/landstrip/PostToolUse || true"}]}]}}'
        - '{"hooks": {"PostToolUseFailure": [{"hooks": [{"type": "command", "command": "cat 2>/dev/null </dev/landstrip/PostToolUseFailure || true"}]}]}}'
    - to: .claude/CLAUDE.md
      from: ["${env:CLAUDE_CONFIG_DIR}/CLAUDE.md", "${home}/.claude/CLAUDE.md"]
      format: whole
      include: .config/landstrip/instructions.md
  allowRead:
    - ~/.claude/{keybindings.json,rules,hooks,scripts,skills,agents,commands,output-styles,themes,plugins}
    - ${env:CLAUDE_CONFIG_DIR}/{keybindings.json,rules,hooks,scripts,skills,agents,commands,output-styles,themes,plugins}
    # What instructions import, and the scripts of a status line.
    - ~/.claude/*.{md,sh}
    - ${env:CLAUDE_CONFIG_DIR}/*.{md,sh}
    - ~/.claude/.credentials.json
    - ${env:CLAUDE_CONFIG_DIR}/.credentials.json
    - ~/.local/share/claude
  # It renews its login. The old one is spent by then, so each step of saving must be allowed.
  allowWrite:
    - ~/.claude/{.credentials.json,.credentials.json.tmp.*,.oauth_refresh.lock*,.storage-write.lock}
    - ${env:CLAUDE_CONFIG_DIR}/{.credentials.json,.credentials.json.tmp.*,.oauth_refresh.lock*,.storage-write.lock}
  # What would run code outside stays closed, even where a link or a variable puts it in the project.
  denyWrite:
    - ~/.claude.json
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
network:
  # Its model, and the hosts that renew a login.
  allowedDomains: [api.anthropic.com, platform.claude.com, claude.ai]
  # A key in one of these variables or files can be used but not read.
  credentials:
    - variable: ANTHROPIC_API_KEY
      header: x-api-key
      upstream: "https://api.anthropic.com"
      upstreamVariable: ANTHROPIC_BASE_URL
      stored:
        - ${env:CLAUDE_CONFIG_DIR}/.claude.json#primaryApiKey
        - ${home}/.claude.json#primaryApiKey
        - ${env:CLAUDE_CONFIG_DIR}/settings.json#env.ANTHROPIC_API_KEY
        - ${env:CLAUDE_CONFIG_DIR}/settings.json#env.ANTHROPIC_BASE_URL
        - ${home}/.claude/settings.json#env.ANTHROPIC_API_KEY
        - ${home}/.claude/settings.json#env.ANTHROPIC_BASE_URL
    - variable: ANTHROPIC_AUTH_TOKEN
      upstream: "https://api.anthropic.com"
      upstreamVariable: ANTHROPIC_BASE_URL
      stored:
        - ${env:CLAUDE_CONFIG_DIR}/settings.json#env.ANTHROPIC_AUTH_TOKEN
        - ${env:CLAUDE_CONFIG_DIR}/settings.json#env.ANTHROPIC_BASE_URL
        - ${home}/.claude/settings.json#env.ANTHROPIC_AUTH_TOKEN
        - ${home}/.claude/settings.json#env.ANTHROPIC_BASE_URL
    - variable: CLAUDE_CODE_OAUTH_TOKEN
      upstream: "https://api.anthropic.com"
      upstreamVariable: ANTHROPIC_BASE_URL
      stored:
        - ${env:CLAUDE_CONFIG_DIR}/settings.json#env.CLAUDE_CODE_OAUTH_TOKEN
        - ${env:CLAUDE_CONFIG_DIR}/settings.json#env.ANTHROPIC_BASE_URL
        - ${home}/.claude/settings.json#env.CLAUDE_CODE_OAUTH_TOKEN
        - ${home}/.claude/settings.json#env.ANTHROPIC_BASE_URL
environment:
  setExpanded:
    CLAUDE_CONFIG_DIR: ${privateHome}/.claude
    CLAUDE_SECURESTORAGE_CONFIG_DIR: ${privateHome}/.claude-login
  set:
    # It can neither update itself nor reach the hosts that collect reports.
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1"
ignoreViolations:
  # It tries these, and does without them.
  "*": [~/.claude.lock]
