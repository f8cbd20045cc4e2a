# Writes to the project, but not to what editors, shells and agents run later.
filesystem:
  # In home or above it, "the starting folder" would take in every start-up file.
  requireProjectFolder: true
  allowWrite: ["${project}"]
  # Git works, but no hook or setting that runs code can be planted.
  guardGit: true
  # pnpm, uv and Bun link a project's packages to a store that other projects share.
  guardHardLinks: true
  # The JVM and many scripts name /tmp, whatever TMPDIR says.
  allowOwnTempFiles: true
  # This matters where another layer hides home.
  allowRead: ["${project}"]
  # To open one, name it in allowWrite of a later layer.
  guardFiles:
    # Shells and version managers run these on entering the folder.
    - .envrc
    - mise.toml
    - mise.*.toml
    - .mise.toml
    - .mise*
    - .config/mise*
    - mise/config*.toml
    - mise/conf.d
    - mise/tasks
    - mise-tasks
    - .rtx*.toml
    # Editors run the tasks and tools that these name.
    - .vscode
    - "*.code-workspace"
    - .idea
    - .zed
    - .devcontainer
    - .devcontainer.json
    - .nvim.lua
    - .exrc
    - .dir-locals.el
    # Hook managers run these at the next commit.
    - .husky
    - .pre-commit-config.yaml
    - .pre-commit-config.yml
    - prek.toml
    - lefthook.yml
    - lefthook.*ml
    - lefthook.json*
    - lefthook-local.*
    - .lefthook*
    - .config/lefthook*
    # Husky's stubs run only once core.hooksPath names them, and the guard of git then covers them.
    - "!.husky/_"
    # The settings of Mercurial and Jujutsu name hooks and tools.
    - .hg/hgrc*
    - .hg/sharedpath
    - .jj/repo/config*
    - .jj/workspace-config*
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
    - .github/hooks
    - .github/copilot
    - .github/agents
    - .github/extensions
    - .github/mcp.json
    - .github/lsp.json
    # Claude Code keeps whole work trees here.
    - "!.claude/worktrees"
    # The project's own policy.
    - landstrip.yaml
network:
  # A test can start a server and call it, and reaches no other service on this machine.
  allowOwnSockets: true
