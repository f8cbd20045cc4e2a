# OpenCode as a whole: it keeps its history, and cannot change its own plugins or settings.
extends: dev
filesystem:
  # Only what is data. Its settings and plugins stay closed, and so do the programs that it has
  # downloaded. Its cache is the project's.
  allowWrite:
    - ~/.local/share/opencode/opencode*.db*
    - ~/.local/share/opencode/storage
    - ~/.local/share/opencode/log
    - ~/.local/share/opencode/tool-output
    - ~/.local/state/opencode
    - ~/.local/share/opencode/repos
  # It needs that folder to start, but git runs in the repositories there later, outside.
  denyWrite: [~/.local/share/opencode/repos/*]
  # Its own login, which `secrets` hides, and the program where another layer hides home.
  allowRead:
    - ~/.config/opencode
    - ~/.local/share/opencode
    - ~/.local/share/opencode/auth.json
    - ~/.local/state/opencode
    - ~/.opencode
network:
  # The two commonest providers, and its list of models. Add yours with --allow-domain.
  allowedDomains: [api.anthropic.com, api.openai.com, models.dev]
  # A key in this variable can be used but not read.
  credentials:
    - {variable: ANTHROPIC_API_KEY, header: x-api-key, upstream: "https://api.anthropic.com", urlVariable: ANTHROPIC_BASE_URL}
environment:
  set:
    # It could not replace its own program.
    OPENCODE_DISABLE_AUTOUPDATE: "1"
    # Its snapshots are git repositories, whose settings would run code in a session outside.
    OPENCODE_CONFIG_CONTENT: '{"snapshot": false}'
