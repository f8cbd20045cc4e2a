# Node, with npm, pnpm and Yarn.
extends: tools
filesystem:
  # These matter where another layer hides home.
  allowRead:
    # Version managers.
    - ~/.nvm
    - ${env:NVM_DIR}
    - ~/.volta
    - ~/.fnm
    - ~/.local/share/fnm
    - ~/.nodenv
    # The user's caches.
    - ~/.npm/_cacache
    - ~/.local/share/pnpm
    - ~/Library/pnpm
    - ~/.cache/pnpm
    - ~/.yarn/berry
    - ~/.cache/yarn
    - ~/.cache/node
    - ~/.cache/node-gyp
  seedCache:
    # npm appends to its index, and never changes a package.
    - from: ["${env:npm_config_cache}/_cacache", "${home}/.npm/_cacache"]
      to: npm/_cacache
      when: [package.json, "*/package.json"]
      link: content-v2/*/*/*/*
      skip: tmp
    # Yarn 1 keeps a folder for each package, and later releases a zip file.
    - from: ["${home}/.cache/yarn", "${home}/Library/Caches/Yarn"]
      to: yarn
      when: [yarn.lock, "*/yarn.lock"]
      link: v*/npm-*
    - from: ${home}/.yarn/berry
      to: yarn-berry
      when: [yarn.lock, "*/yarn.lock"]
      link: "*.zip"
    # The package managers that Corepack fetched, and the headers that native modules need.
    - from: ${home}/.cache/node/corepack
      to: node/corepack
      when: [package.json, "*/package.json"]
      link: v1/*/*
    - from: ["${home}/.cache/node-gyp", "${home}/Library/Caches/node-gyp"]
      to: node-gyp
      when: [package.json, "*/package.json"]
      link: "[0-9]*"
environment:
  setExpanded:
    # Each tool writes to the project's cache.
    npm_config_cache: ${cache}/npm
    PNPM_HOME: ${cache}/pnpm-home
    YARN_GLOBAL_FOLDER: ${cache}/yarn-berry
    COREPACK_HOME: ${cache}/node/corepack
