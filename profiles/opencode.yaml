# OpenCode as a whole: it keeps its history, and cannot change its own plugins or settings.
extends: dev
program: opencode
filesystem:
  homeNames: [opencode]
  # Only what is data. Its settings and plugins stay closed, and so do the programs that it has
  # downloaded.
  allowWrite:
    - ~/.local/share/opencode/landstrip.db*
    - ~/.local/share/opencode/storage
    - ~/.local/share/opencode/log
    - ~/.local/share/opencode/tool-output
    - ~/.local/share/opencode/repos
    - ${env:XDG_DATA_HOME}/opencode/{landstrip.db*,storage,log,tool-output,repos}
    - ~/.local/state/opencode
    - ${env:XDG_STATE_HOME}/opencode
  denyWrite:
    # It needs that folder to start, but git runs in the repositories there later, outside.
    - ~/.local/share/opencode/repos/*
    - ${env:XDG_DATA_HOME}/opencode/repos/*
    # This says which plugins of its screen are on.
    - ~/.local/state/opencode/kv.json
    - ${env:XDG_STATE_HOME}/opencode/kv.json
    # The plugins that it loads from the project's cache.
    - ${cache}/opencode/packages
    # These stay closed where a link, a variable or another layer puts them in a writable folder.
    - ~/.opencode
    - ~/.config/opencode
    - ${privateHome}/.config/opencode
    - ~/.config/opencode/opencode.json
    - ~/.config/opencode/opencode.jsonc
    - ~/.config/opencode/tui.json
    - ~/.config/opencode/plugins
    - ${env:XDG_CONFIG_HOME}/opencode
    - ${env:OPENCODE_CONFIG}
    - ${env:OPENCODE_CONFIG_DIR}
    - ${env:OPENCODE_TUI_CONFIG}
    - ~/.local/share/opencode/auth.json
    - ${env:XDG_DATA_HOME}/opencode/auth.json
    - ~/.local/share/opencode/opencode*.db*
    - ${env:XDG_DATA_HOME}/opencode/opencode*.db*
  # Its own logins, which `secrets` hides, and the program. The private home links to them.
  allowRead:
    - ~/.config/opencode
    - ${env:XDG_CONFIG_HOME}/opencode
    - ${env:XDG_DATA_HOME}/opencode
    - ${env:OPENCODE_CONFIG}
    - ${env:OPENCODE_CONFIG_DIR}
    - ${env:OPENCODE_TUI_CONFIG}
    # Each of these may be a link into a folder of dotfiles.
    - ~/.config/opencode/{opencode.json,opencode.jsonc,AGENTS.md,agents,commands,plugins,skills}
    # It takes instructions and skills from other agents' folders too.
    - ~/{.agents,.claude/CLAUDE.md,.claude/skills}
    - ~/.cache/opencode/packages
    - ~/.local/share/opencode
    - ~/.local/share/opencode/auth.json
    - ~/.local/share/opencode/mcp-auth.json
    - ${env:XDG_DATA_HOME}/opencode/auth.json
    - ${env:XDG_DATA_HOME}/opencode/mcp-auth.json
    - ~/.local/state/opencode
    - ~/.opencode
  seedCache:
    # The plugins that were installed outside.
    - from: ["${env:XDG_CACHE_HOME}/opencode/packages", "${home}/.cache/opencode/packages"]
      to: opencode/packages
      link: .
network:
  # The two commonest providers, and its list of models. Add yours with --allow-domain.
  allowedDomains: [api.anthropic.com, api.openai.com, models.dev]
  # A key in this variable can be used but not read.
  credentials:
    - {variable: ANTHROPIC_API_KEY, header: x-api-key, upstream: "https://api.anthropic.com", urlVariable: ANTHROPIC_BASE_URL}
environment:
  # A private home would drop these, and they say where its files are.
  allow: [XDG_CONFIG_HOME, XDG_DATA_HOME, XDG_STATE_HOME]
  set:
    # It could not replace its own program.
    OPENCODE_DISABLE_AUTOUPDATE: "1"
    # Its snapshots are git repositories, whose settings would run code in a session outside.
    OPENCODE_CONFIG_CONTENT: '{"snapshot": false}'
    # Its usual database names commands, and a server of settings, that a session outside would use.
    OPENCODE_DB: landstrip.db
ignoreViolations:
  # It tries to save how its screen looks.
  "*": [/opencode/kv.json]
