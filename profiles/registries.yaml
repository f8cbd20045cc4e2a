# Lets npm, pip, Cargo and Maven download from the registries that your settings name, with your logins.
# Mends: /.npmrc /.pip/pip.conf /.config/pip/pip.conf /.pypirc /.netrc /.cargo/config.toml /.cargo/credentials.toml /.m2/settings.xml
extends: secrets
filesystem:
  hideContent: ["${env:PIP_CONFIG_FILE}"]
network:
  credentials:
    # The proxy adds a login only to downloads from beneath its own registry's address.
    - name: registries
      # Where two files have the same setting, the later one counts.
      from:
        - /etc/npmrc
        - /usr/etc/npmrc
        - /usr/local/etc/npmrc
        - /opt/homebrew/etc/npmrc
        - /etc/pip.conf
        - ${home}/.config/pnpm/rc
        - ${env:XDG_CONFIG_HOME}/pnpm/rc
        - ${home}/.npmrc
        - ${env:npm_config_userconfig}
        - ${env:NPM_CONFIG_USERCONFIG}
        - ${home}/.netrc
        - ${home}/.pip/pip.conf
        - ${home}/Library/Application Support/pip/pip.conf
        - ${home}/.config/pip/pip.conf
        - ${env:XDG_CONFIG_HOME}/pip/pip.conf
        - ${env:PIP_CONFIG_FILE}
        - ${home}/.cargo/config.toml
        - ${home}/.cargo/credentials.toml
        - ${env:CARGO_HOME}/config.toml
        - ${env:CARGO_HOME}/credentials.toml
        - ${home}/.m2/settings.xml
environment:
  set:
    # A registry that needs a login needs this named, and other providers would look for a keyring.
    CARGO_REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS: cargo:token
