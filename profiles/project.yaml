# Writes to the project, but not to what editors, shells and agents run later.
filesystem:
  # In home or above it, "the starting folder" would take in every start-up file.
  requireProjectFolder: true
  allowWrite: ["${project}"]
  # Git works, but no hook or setting that runs code can be planted.
  guardGit: true
  # The JVM and many scripts name /tmp, whatever TMPDIR says.
  allowOwnTempFiles: true
  # This matters where another layer hides home.
  allowRead: ["${project}"]
  denyWrite:
    # Shells and version managers run these on entering the folder.
    - .envrc
    - mise.toml
    - .mise.toml
    - mise.local.toml
    # Editors run the tasks and tools that these name.
    - .vscode
    - .idea
    - .zed
    - .devcontainer
    - .nvim.lua
    - .exrc
    - .dir-locals.el
    # Agents run the hooks, servers and plugins that these name.
    - .mcp.json
    - .agents
    - .claude
    - .codex
    - .cursor
    - .gemini
    - .pi
    - .opencode
    - opencode.json
    - opencode.jsonc
    - tui.json
    - tui.jsonc
network:
  # A test can start a server and call it, and reaches no other service on this machine.
  allowOwnSockets: true
