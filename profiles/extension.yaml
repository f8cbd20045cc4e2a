# What the Pi and OpenCode extensions start from: dev, with home hidden and local secrets guarded.
extends: dev
filesystem:
  homeNames: [extension]
  # The file tools, too, refuse a secret in another project.
  maskNewSecrets: true
  # An agent may be started in home. The denials below are for that, and for wide grants.
  requireProjectFolder: false
  # The toolchains and the project are reopened by dev.
  denyRead: ["~", /home, /Users, /root]
  allowRead:
    # Git needs to know who commits.
    - ~/.gitconfig
    - ~/.config/git/config
    - ~/.config/git/ignore
    - ~/.config/git/attributes
    - ${env:XDG_CONFIG_HOME}/git/config
    - ${env:XDG_CONFIG_HOME}/git/ignore
    - ${env:XDG_CONFIG_HOME}/git/attributes
    - ${env:GIT_CONFIG_GLOBAL}
    - ~/.gitignore_global
  denyWrite:
    # The project's secrets, which git could not bring back.
    - "**/.env"
    - "**/.env.*"
    - "**/*.pem"
    - "**/*.key"
    # Keys, and what shells run when they start.
    - ~/.ssh
    - ~/.gnupg
    - ~/.aws
    - ~/.profile
    - ~/.bashrc
    - ~/.bash_profile
    - ~/.bash_login
    - ~/.zshenv
    - ~/.zprofile
    - ~/.zshrc
    - ~/.config/fish
  denyWriteExcept:
    # Templates and public certificates.
    - "**/{.env.example,.env.sample,.env.template,cacert.pem}"
    # Packages ship such files as test data, and an install would ask about each.
    - "**/node_modules/**/{.env,.env.*,*.pem,*.key}"
  denyWriteAlways:
    # An exception covers all that lies beneath it, and a command can make a folder of that name.
    - "**/{.env.example,.env.sample,.env.template,cacert.pem}/**/.git"
    - "**/node_modules/**/{.env,.env.*,*.pem,*.key}/**/.git"
