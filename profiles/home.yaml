# Hides your home and other users' homes, and gives the project a lasting home of its own.
filesystem:
  # To have the real home back, set this to false in a later layer, or give --real-home.
  privateHome: true
  allowRead:
    # What a program in a Conda environment reads beside its libraries.
    - ${path}/../ssl/openssl.cnf
    - ${path}/../ssl/cacert.pem
    - ${path}/../include
    # The certificates that a company's mirror needs.
    - ${env:SSL_CERT_FILE}
    - ${env:SSL_CERT_DIR}
    - ${env:NODE_EXTRA_CA_CERTS}
    - ${env:REQUESTS_CA_BUNDLE}
    - ${env:CURL_CA_BUNDLE}
  # Only the settings that `keep` lists arrive, and of those only the ones that hold no secret.
  homeSettings:
    # Git's files come with all that they include. Its logins and their helpers stay outside.
    - to: .gitconfig
      from: ["${env:GIT_CONFIG_GLOBAL}", "${home}/.gitconfig"]
      format: git
      keep: &git
        [add.*, advice.*, alias.*, am.*, apply.*, author.*, blame.*, branch.*, checkout.*, clean.*,
         clone.*, color.*, column.*, commit.*, committer.*, core.*, diff.*, difftool.*, feature.*,
         fetch.*, filter.*, format.*, gc.*, gpg.*, grep.*, help.*, http.*proxy,
         http.*sslverify, http.*version, http.postbuffer, i18n.*, index.*, init.*, interactive.*,
         lfs.*, log.*, merge.*, mergetool.*, notes.*, pack.*, pager.*, pretty.*, protocol.*, pull.*,
         push.*, rebase.*, rerere.*, safe.*, sequence.*, stash.*, status.*, submodule.*, tag.*,
         trailer.*, transfer.*, url.*, user.*, worktree.*]
      files: &git-files [core.excludesfile, core.attributesfile, commit.template, http.*sslcainfo]
    - to: .config/git/config
      from: ["${env:XDG_CONFIG_HOME}/git/config", "${home}/.config/git/config"]
      format: git
      keep: *git
      files: *git-files
    - to: .config/git/ignore
      from: ["${env:XDG_CONFIG_HOME}/git/ignore", "${home}/.config/git/ignore"]
      format: whole
    - to: .config/git/attributes
      from: ["${env:XDG_CONFIG_HOME}/git/attributes", "${home}/.config/git/attributes"]
      format: whole

    # npm, which pnpm and Yarn 1 read too. A prefix or a cache would name the real home.
    - to: .npmrc
      from: ["${env:NPM_CONFIG_USERCONFIG}", "${env:npm_config_userconfig}", "${home}/.npmrc"]
      keep: &npm
        [registry, "@*:registry", "*proxy", strict-ssl, ca, "*mirror", disturl, audit*,
         fund, save*, ignore-*, engine-strict, legacy-peer-deps, "*release-age*", before,
         package-lock, lockfile-version, loglevel, progress, color, update-notifier, "init[-.]*",
         fetch-*, network-*, prefer-*, offline, maxsockets, "*-peer-dependencies",
         auto-install-peers, node-linker, "*hoist*", yarn-offline-mirror*, lastUpdateCheck]
      files: [cafile]
      # Yarn also opens the real file, on its way up from the project.
      maskWhen: [yarn.lock, .yarn, .yarnrc, .yarnrc.yml, yarn]
      checkedBy: access
    - to: .config/pnpm/rc
      from: ["${env:XDG_CONFIG_HOME}/pnpm/rc", "${home}/.config/pnpm/rc"]
      keep: *npm
      files: [cafile]
    - to: .yarnrc
      from: ${home}/.yarnrc
      maskWhen: &yarn [yarn.lock, .yarn, .yarnrc, .yarnrc.yml, yarn, corepack, npx]
      keep: *npm
      files: [cafile]
    - to: .yarnrc.yml
      from: ${home}/.yarnrc.yml
      maskWhen: *yarn
      keep:
        ["*npmRegistryServer", "*npmPublishRegistry", npmMinimalAgeGate, "*Proxy", httpTimeout,
         httpRetry, unsafeHttpWhitelist, enable*, nodeLinker, defaultSemverRangePrefix]
      files: ["*caFilePath"]

    # pip.
    - to: .config/pip/pip.conf
      from:
        - ${env:PIP_CONFIG_FILE}
        - ${env:XDG_CONFIG_HOME}/pip/pip.conf
        - ${home}/.config/pip/pip.conf
        - ${home}/Library/Application Support/pip/pip.conf
      keep: &pip
        ["*index*", "*.find-links", "*.trusted-host", "*.proxy", "*timeout", "*.retries",
         "*.require-*", "*-binary", "*.disable-pip-version-check", "*.break-system-packages"]
      files: ["*.cert"]
    - to: .pip/pip.conf
      from: ${home}/.pip/pip.conf
      keep: *pip
      files: ["*.cert"]

    # Cargo.
    - to: ${cache}/cargo/config.toml
      from:
        - ${env:CARGO_HOME}/config.toml
        - ${home}/.cargo/config.toml
        - ${home}/.cargo/config
      keep:
        [source.*, registries.*.index, registries.*.protocol, registry.default, alias.*, build.*,
         cargo-new.*, http.*, net.*, profile.*, resolver.*, target.*, term.*, unstable.*]
      files: [http.cainfo]
      maskWhen: [Cargo.toml, cargo]
      checkedBy: statx

    # Maven, without its servers, which are logins.
    - to: ${cache}/maven/.m2/settings.xml
      from: ${home}/.m2/settings.xml
      format: xml
      keep:
        [settings.mirrors.*, settings.activeProfiles.*, settings.pluginGroups.*, settings.offline,
         "*.proxy.id", "*.proxy.active", "*.proxy.protocol", "*.proxy.*host*", "*.proxy.port",
         "*.profile.id", "*.profile.activation.*", "*.profile.*repositories.*",
         "*.properties.*url", "*.properties.maven.*"]

    # Gradle, whose mirrors are in scripts.
    - to: ${cache}/gradle/gradle.properties
      from: ["${env:GRADLE_USER_HOME}/gradle.properties", "${home}/.gradle/gradle.properties"]
      keep: [org.gradle.*, kotlin.*, android.*, "*proxyHost*", "*proxyPort", "*url"]
    - to: ${cache}/gradle/init.gradle
      from: ["${env:GRADLE_USER_HOME}/init.gradle", "${home}/.gradle/init.gradle"]
      format: script
    - to: ${cache}/gradle/init.gradle.kts
      from: ["${env:GRADLE_USER_HOME}/init.gradle.kts", "${home}/.gradle/init.gradle.kts"]
      format: script
    - to: ${cache}/gradle/init.d
      from: ["${env:GRADLE_USER_HOME}/init.d", "${home}/.gradle/init.d"]
      format: script

    # Which version a version manager gives, so that a command can choose another.
    - to: .rustup/settings.toml
      from: ["${env:RUSTUP_HOME}/settings.toml", "${home}/.rustup/settings.toml"]
      format: whole
    - to: .pyenv/version
      from: ["${env:PYENV_ROOT}/version", "${home}/.pyenv/version"]
      format: whole
    - to: .nvm/alias
      from: ["${env:NVM_DIR}/alias", "${home}/.nvm/alias"]
      format: whole
ignoreViolations:
  # Tools list each folder above the project and try these names there, and do without them.
  "*":
    [.../, .../package.json, .../tsconfig.json, .../jsconfig.json, .../.nvmrc, .../.node-version,
     .../.browserslistrc, .../.prettierrc, .../.editorconfig, .../.gitignore, .../.ignore,
     .../.rgignore, .../.fdignore, .../.python-version, .../.ruby-version, .../.clang-format]
