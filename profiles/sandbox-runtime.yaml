# Denies the writes that the Anthropic Sandbox Runtime always denies, for files written for it.
#
# It opens nothing. The names count at any depth of every write root, and no other rule reopens them.
filesystem:
  denyWriteAlways:
    # Git runs what these name.
    - "/**/.git/{hooks,config}"
    - "/**/{.gitconfig,.gitmodules}"
    # So do shells and ripgrep.
    - "/**/{.bashrc,.bash_profile,.zshrc,.zprofile,.profile,.ripgreprc}"
    # So do editors and agents.
    - "/**/{.vscode,.idea,.mcp.json}"
    - "/**/.claude/{commands,agents}"
