# Hides credentials, shell history, browser data, keychains and secret variables, and masks the
# secrets in the project.
#
# To reopen one entry, name it in filesystem.allowRead or environment.allow of a later layer.
# No path here is a glob, because a glob would send every read to the supervisor.
filesystem:
  maskSecrets: true
  hideContent:
    # Keys that log in, sign and decrypt.
    - ~/.ssh
    - ~/.gnupg
    - ${env:GNUPGHOME}
    - ~/.config/sops
    - ~/.config/age
    - ~/.pki

    # Logins to code hosts.
    - ~/.netrc
    - ~/_netrc
    - ~/.git-credentials
    - ~/.config/git/credentials
    - ~/.config/gh
    - ${env:GH_CONFIG_DIR}
    - ${env:XDG_CONFIG_HOME}/gh
    - ~/.config/hub
    - ~/.config/glab-cli
    - ~/AppData/Roaming/GitHub CLI

    # Clouds, clusters and deployment.
    - ~/.aws
    - ${env:AWS_SHARED_CREDENTIALS_FILE}
    - ~/.azure
    - ~/.config/gcloud
    - ~/AppData/Roaming/gcloud
    - ${env:GOOGLE_APPLICATION_CREDENTIALS}
    - ~/.boto
    - ~/.s3cfg
    - ~/.oci
    - ~/.config/doctl
    - ~/.config/rclone
    - ~/.fly/config.yml
    - ~/.kube
    - ${env:KUBECONFIG}
    - ~/.docker/config.json
    - ${env:DOCKER_CONFIG}/config.json
    - ~/.config/containers/auth.json
    - ~/.config/helm
    - ~/.terraform.d/credentials.tfrc.json
    - ~/.terraformrc
    - ~/.pulumi/credentials.json
    - ~/.vault-token

    # Tokens that publish packages. These files may also say which registry to use.
    - ~/.npmrc
    - ~/.yarnrc.yml
    - ~/.config/pnpm/auth.ini
    - ~/.pypirc
    - ~/.config/pypoetry/auth.toml
    - ~/.local/share/uv/credentials
    - ~/.cargo/credentials
    - ~/.cargo/credentials.toml
    - ${env:CARGO_HOME}/credentials.toml
    - ~/.m2/settings.xml
    - ~/.m2/settings-security.xml
    - ~/.gradle/gradle.properties
    - ~/.gem/credentials
    - ~/.config/composer/auth.json

    # Database passwords.
    - ~/.pgpass
    - ~/.my.cnf
    - ~/.mylogin.cnf

    # The logins of coding agents and model hubs.
    - ~/.claude/.credentials.json
    - ~/.claude.json
    - ${env:CLAUDE_CONFIG_DIR}/.credentials.json
    - ${env:CLAUDE_CONFIG_DIR}/.claude.json
    - ~/.codex/auth.json
    - ${env:CODEX_HOME}/auth.json
    - ~/.pi/agent/auth.json
    - ${env:PI_CODING_AGENT_DIR}/auth.json
    - ~/.local/share/opencode/auth.json
    - ~/.local/share/opencode/mcp-auth.json
    - ${env:XDG_DATA_HOME}/opencode/auth.json
    - ${env:XDG_DATA_HOME}/opencode/mcp-auth.json
    - ~/.gemini/oauth_creds.json
    - ~/.config/github-copilot
    - ~/.cache/huggingface/token

    # History, which holds whatever was once typed or pasted.
    - ~/.bash_history
    - ~/.zsh_history
    - ~/.zsh_sessions
    - ~/.histfile
    - ~/.local/share/fish/fish_history
    - ~/.local/share/atuin
    - ~/.python_history
    - ~/.node_repl_history
    - ~/.psql_history
    - ~/.mysql_history
    - ~/.rediscli_history
    - ~/AppData/Roaming/Microsoft/Windows/PowerShell/PSReadLine

    # Browsers' cookies and saved passwords, on Linux, macOS and Windows.
    - ~/.mozilla
    - ~/.config/mozilla
    - ~/.config/google-chrome
    - ~/.config/chromium
    - ~/.config/BraveSoftware
    - ~/.config/microsoft-edge
    - ~/snap/firefox
    - ~/snap/chromium
    - ~/.var/app
    - ~/Library/Application Support/Firefox
    - ~/Library/Application Support/Google/Chrome
    - ~/Library/Application Support/Chromium
    - ~/Library/Application Support/BraveSoftware
    - ~/Library/Application Support/Microsoft Edge
    - ~/Library/Safari
    - ~/Library/Containers/com.apple.Safari
    - ~/Library/Cookies
    - ~/AppData/Roaming/Mozilla
    - ~/AppData/Local/Google/Chrome/User Data
    - ~/AppData/Local/BraveSoftware
    - ~/AppData/Local/Microsoft/Edge/User Data

    # Keychains and password managers.
    - ~/.local/share/keyrings
    - ~/.local/share/kwalletd
    - ~/.password-store
    - ~/.config/op
    - ~/.config/1Password
    - ~/.config/Bitwarden CLI
    - ~/Library/Keychains
    - ~/AppData/Roaming/Microsoft/Credentials
    - ~/AppData/Roaming/Microsoft/Protect
    - ~/AppData/Local/Microsoft/Credentials
    - ~/AppData/Local/Microsoft/Vault

environment:
  denySecrets: true
  # These hold no secret, and lead to one: a file that is hidden, and the agent that signs with the
  # user's SSH keys.
  deny: [GOOGLE_APPLICATION_CREDENTIALS, AWS_SHARED_CREDENTIALS_FILE, SSH_AUTH_SOCK]
