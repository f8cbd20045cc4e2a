# Gemini CLI, with your login and settings, and with state and history of this project's own.
extends: agent
program: gemini
filesystem:
  homeNames: [gemini]
  homeSettings:
    - to: .gemini
      from: ["${env:GEMINI_CLI_HOME}/.gemini", "${home}/.gemini"]
      format: links
    # Google's login can be renewed any number of times, so a copy serves.
    - to: .gemini/oauth_creds.json
      from: ["${env:GEMINI_CLI_HOME}/.gemini/oauth_creds.json", "${home}/.gemini/oauth_creds.json"]
      format: json
      keep: ["*"]
      reveal: ["*"]
    - to: .gemini/google_accounts.json
      from: ["${env:GEMINI_CLI_HOME}/.gemini/google_accounts.json", "${home}/.gemini/google_accounts.json"]
      format: whole
    - to: .gemini/trustedFolders.json
      from: ["${env:GEMINI_CLI_HOME}/.gemini/trustedFolders.json", "${home}/.gemini/trustedFolders.json"]
      format: json
      keep: ["${project}"]
    - to: .gemini/settings.json
      from: ["${env:GEMINI_CLI_HOME}/.gemini/settings.json", "${home}/.gemini/settings.json"]
      format: json
      keep: ["*"]
      reveal: [security.auth.*]
      add:
        - '{"tools": {"sandbox": false}, "security": {"toolSandboxing": false}}'
        - '{"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}}'
        - '{"privacy": {"usageStatisticsEnabled": false}}'
        - '{"hooks": {"AfterTool": [{"hooks": [{"name": "landstrip", "type": "command", "command": "cat 2>/dev/null </dev/landstrip/AfterTool || true"}]}]}}'
    - to: .gemini/GEMINI.md
      from: ["${env:GEMINI_CLI_HOME}/.gemini/GEMINI.md", "${home}/.gemini/GEMINI.md"]
      format: whole
      include: .config/landstrip/instructions.md
  allowRead:
    - ~/.gemini/{keybindings.json,commands,skills,agents,hooks,policies,extensions}
    - ${env:GEMINI_CLI_HOME}/.gemini/{keybindings.json,commands,skills,agents,hooks,policies,extensions}
    - ~/.agents
    # Where it keeps a key, which `secrets` hides.
    - ~/.gemini/.env
    - ${env:GEMINI_CLI_HOME}/.gemini/.env
    - ~/.gemini/gemini-credentials.json
    - ${env:GEMINI_CLI_HOME}/.gemini/gemini-credentials.json
  # What would run code outside stays closed, even where a link or a variable puts it in the project.
  denyWrite:
    - ~/.agents
    - ~/.gemini
    - ~/.gemini/settings.json
    - ${env:GEMINI_CLI_HOME}/.gemini
network:
  # Its model, with a key or with a login, and the hosts that renew a login and name its owner.
  allowedDomains:
    [generativelanguage.googleapis.com, cloudcode-pa.googleapis.com, oauth2.googleapis.com]
  # A key in this variable or file can be used but not read.
  credentials:
    - variable: GEMINI_API_KEY
      header: x-goog-api-key
      upstream: https://generativelanguage.googleapis.com
      upstreamVariable: GOOGLE_GEMINI_BASE_URL
      stored:
        - ${env:GEMINI_CLI_HOME}/.gemini/.env#GEMINI_API_KEY
        - ${home}/.gemini/.env#GEMINI_API_KEY
environment:
  setExpanded:
    GEMINI_CLI_HOME: ${privateHome}
  set:
    # Its own sandbox cannot start inside this one.
    GEMINI_SANDBOX: "false"
