# For the commands of a coding agent. The mode adds the project, less what makes git run code.
#   landstrip run --mode workspace-write -p agent.yaml --proxy -- bash -c "$command"
filesystem:
  denyWrite:
    - "**/.env"
    - "**/.env.*"
    - "**/*.{pem,key}"
    # These run later, outside the sandbox.
    - .envrc
    - .vscode
    - .github/workflows
  denyWriteExcept: ["**/.env.example"]
  # Name any toolchain that lives in your home folder in allowRead, such as ~/.cargo/bin.
  denyRead: ["~"]
  allowRead: [., ~/.gitconfig, ~/.config/git]
  denyReadAlways: [~/.ssh, ~/.gnupg, ~/.aws]
network:
  # Add the hosts that the agent may reach; only --proxy opens them.
  allowedDomains: []
environment:
  deny: ["*_TOKEN", "*_SECRET*", "*_KEY", "*PASSWORD*", "AWS_*", SSH_AUTH_SOCK]
