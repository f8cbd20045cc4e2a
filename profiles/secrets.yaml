# Hides credentials, history, browser data and secret variables, and masks secrets in .env files.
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
    - ~/.config/hub
    - ~/.config/glab-cli
    - ~/AppData/Roaming/GitHub CLI

    # Clouds, clusters and deployment.
    - ~/.aws
    - ${env:AWS_SHARED_CREDENTIALS_FILE}
    - ~/.azure
    - ~/.config/gcloud
    - ${env:CLOUDSDK_CONFIG}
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
    - ${env:XDG_RUNTIME_DIR}/containers/auth.json
    - ${env:REGISTRY_AUTH_FILE}
    - ~/.config/helm
    - ~/.terraform.d/credentials.tfrc.json
    - ~/.terraformrc
    - ~/.pulumi/credentials.json
    - ~/.vault-token

    # Tokens that publish packages. These files may also say which registry to use.
    - ~/.npmrc
    - ${env:NPM_CONFIG_USERCONFIG}
    - ${env:npm_config_userconfig}
    - ~/.yarnrc.yml
    - ~/.config/pnpm/auth.ini
    - ~/.config/pnpm/rc
    - ~/.config/pip/pip.conf
    - ~/.pip/pip.conf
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
    - ~/.claude/backups
    - ${env:CLAUDE_CONFIG_DIR}/.credentials.json
    - ${env:CLAUDE_CONFIG_DIR}/.claude.json
    - ~/.codex/auth.json
    - ~/.codex/shell_snapshots
    - ${env:CODEX_HOME}/shell_snapshots
    - ${env:CODEX_HOME}/auth.json
    - ~/.pi/agent/auth.json
    - ${env:PI_CODING_AGENT_DIR}/auth.json
    - ~/.local/share/opencode/auth.json
    - ~/.local/share/opencode/mcp-auth.json
    - ~/.gemini/oauth_creds.json
    - ~/.gemini/.env
    - ${env:GEMINI_CLI_HOME}/.gemini/oauth_creds.json
    - ${env:GEMINI_CLI_HOME}/.gemini/.env
    - ${env:GEMINI_CLI_HOME}/.gemini/gemini-credentials.json
    - ~/.gemini/mcp-oauth-tokens.json
    - ~/.gemini/gemini-credentials.json
    - ~/.config/github-copilot
    - ~/.cache/huggingface/token
    - ~/.cache/huggingface/stored_tokens

    # Start-up files, where people export their keys.
    - ~/.profile
    - ~/.bashrc
    - ~/.bash_profile
    - ~/.bash_login
    - ~/.zshenv
    - ~/.zprofile
    - ~/.zshrc
    - ~/.zlogin
    - ~/.config/fish/config.fish
    - ~/.config/fish/fish_variables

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

    # The same, where these variables move them.
    - ${env:XDG_CONFIG_HOME}/sops
    - ${env:XDG_CONFIG_HOME}/age
    - ${env:XDG_CONFIG_HOME}/git/credentials
    - ${env:XDG_CONFIG_HOME}/gh
    - ${env:XDG_CONFIG_HOME}/hub
    - ${env:XDG_CONFIG_HOME}/glab-cli
    - ${env:XDG_CONFIG_HOME}/gcloud
    - ${env:XDG_CONFIG_HOME}/doctl
    - ${env:XDG_CONFIG_HOME}/rclone
    - ${env:XDG_CONFIG_HOME}/containers/auth.json
    - ${env:XDG_CONFIG_HOME}/helm
    - ${env:XDG_CONFIG_HOME}/pnpm/auth.ini
    - ${env:XDG_CONFIG_HOME}/pnpm/rc
    - ${env:XDG_CONFIG_HOME}/pip/pip.conf
    - ${env:XDG_CONFIG_HOME}/pypoetry/auth.toml
    - ${env:XDG_CONFIG_HOME}/composer/auth.json
    - ${env:XDG_CONFIG_HOME}/github-copilot
    - ${env:XDG_CONFIG_HOME}/fish/config.fish
    - ${env:XDG_CONFIG_HOME}/fish/fish_variables
    - ${env:XDG_CONFIG_HOME}/mozilla
    - ${env:XDG_CONFIG_HOME}/google-chrome
    - ${env:XDG_CONFIG_HOME}/chromium
    - ${env:XDG_CONFIG_HOME}/BraveSoftware
    - ${env:XDG_CONFIG_HOME}/microsoft-edge
    - ${env:XDG_CONFIG_HOME}/op
    - ${env:XDG_CONFIG_HOME}/1Password
    - ${env:XDG_CONFIG_HOME}/Bitwarden CLI
    - ${env:XDG_DATA_HOME}/uv/credentials
    - ${env:XDG_DATA_HOME}/opencode/auth.json
    - ${env:XDG_DATA_HOME}/opencode/mcp-auth.json
    - ${env:XDG_DATA_HOME}/fish/fish_history
    - ${env:XDG_DATA_HOME}/atuin
    - ${env:XDG_DATA_HOME}/keyrings
    - ${env:XDG_DATA_HOME}/kwalletd
    - ${env:XDG_CACHE_HOME}/huggingface/token
    - ${env:XDG_CACHE_HOME}/huggingface/stored_tokens

environment:
  denySecrets: true
  # These hold no secret, and lead to one: a file that is hidden, and the agent that signs with the
  # user's SSH keys.
  deny: [GOOGLE_APPLICATION_CREDENTIALS, AWS_SHARED_CREDENTIALS_FILE, SSH_AUTH_SOCK]
