# Codex, with your login and settings, and with state and history of this project's own.
extends: agent
program:
  - codex
  # Here the hook keeps its name whatever hooks you have, and no project's settings outrank these.
  - -c
  - hooks.PostToolUse=[{hooks = [{type = "command", command = "cat 2>/dev/null </dev/landstrip/PostToolUse || true"}]}]
  - -c
  - sandbox_mode="danger-full-access"
filesystem:
  homeNames: [codex]
  homeSettings:
    - to: .codex
      from: ["${env:CODEX_HOME}", "${home}/.codex"]
      format: links
    - to: .codex/config.toml
      from: ["${env:CODEX_HOME}/config.toml", "${home}/.codex/config.toml"]
      format: toml
      keep: ["*", "!projects.*", "projects.${project}.*", "!sqlite_home", "!log_dir", "!default_permissions"]
      reveal: [model_providers.*, "*env_var*", "*env_http_headers.*"]
      add:
        # Its own sandbox cannot start inside this one, and its daemon would outlive the run.
        - sandbox_mode = "danger-full-access"
        - features.daemon_auto_start = false
        - check_for_update_on_startup = false
        - tui.show_tooltips = false
        - analytics.enabled = false
        # The digest of the hook above, without which it would ask.
        - hooks.state."/<session-flags>/config.toml:post_tool_use:0:0".trusted_hash = "sha256:dffa1854418bff5cf2d8f690bd8e3e12da2ac50e1f7e8e593c3d544370b73e9a"
    - to: .codex/AGENTS.md
      from:
        - ${env:CODEX_HOME}/AGENTS.override.md
        - ${env:CODEX_HOME}/AGENTS.md
        - ${home}/.codex/AGENTS.override.md
        - ${home}/.codex/AGENTS.md
      format: whole
      include: .config/landstrip/instructions.md
  allowRead:
    - ~/.codex/{hooks.json,hooks,rules,agents,skills,prompts,plugins,themes}
    - ${env:CODEX_HOME}/{hooks.json,hooks,rules,agents,skills,prompts,plugins,themes}
    - ~/.codex/*.config.toml
    - ${env:CODEX_HOME}/*.config.toml
    - ~/.codex/.tmp/{plugins,plugins.sha,marketplaces}
    # The program, if its own installer put it there.
    - ~/.codex/packages
    - ~/.agents
    # Its login, which `secrets` hides.
    - ~/.codex/auth.json
    - ${env:CODEX_HOME}/auth.json
  # It renews its login. The old one is spent by then, so each step of saving must be allowed.
  allowWrite:
    - ~/.codex/{auth.json,auth.lock,auth.json.lock,.auth-*}
    - ${env:CODEX_HOME}/{auth.json,auth.lock,auth.json.lock,.auth-*}
  # What would run code outside stays closed, even where a link or a variable puts it in the project.
  denyWrite:
    - ~/.agents
    - ~/.codex/config.toml
    - ~/.codex/*.config.toml
    - ~/.codex/.env
    - ~/.codex/hooks.json
    - ~/.codex/hooks
    - ~/.codex/rules
    - ~/.codex/agents
    - ~/.codex/plugins
    - ~/.codex/skills
    - ~/.codex/shell_snapshots
    - ~/.codex/tmp
    - ~/.codex/.tmp
    - ${env:CODEX_HOME}/config.toml
    - ${env:CODEX_HOME}/*.config.toml
    - ${env:CODEX_HOME}/.env
    - ${env:CODEX_HOME}/hooks.json
    - ${env:CODEX_HOME}/hooks
    - ${env:CODEX_HOME}/rules
    - ${env:CODEX_HOME}/agents
    - ${env:CODEX_HOME}/plugins
    - ${env:CODEX_HOME}/skills
    - ${env:CODEX_HOME}/shell_snapshots
    - ${env:CODEX_HOME}/tmp
    - ${env:CODEX_HOME}/.tmp
    # Without this lock it does not fetch its list of plugins from GitHub, and uses yours.
    - ${privateHome}/.codex/.tmp/plugins.sync.lock
network:
  # Its model, with a key or with a subscription, and the host that renews a login.
  allowedDomains: [api.openai.com, chatgpt.com, auth.openai.com]
  # A key in one of these variables or files can be used but not read.
  credentials:
    - variable: OPENAI_API_KEY
      upstream: "https://api.openai.com"
      stored:
        - ${env:CODEX_HOME}/auth.json#OPENAI_API_KEY
        - ${home}/.codex/auth.json#OPENAI_API_KEY
        - ${env:CODEX_HOME}/config.toml
        - ${home}/.codex/config.toml
    - {variable: CODEX_API_KEY, upstream: "https://api.openai.com"}
environment:
  setExpanded:
    CODEX_HOME: ${privateHome}/.codex
ignoreViolations:
  "*": [/.tmp/plugins.sync.lock]
  # It looks for news, and does without. Its commands still ask.
  "program:codex": [raw.githubusercontent.com]
