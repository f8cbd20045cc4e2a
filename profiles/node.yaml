# Node, with npm, pnpm and Yarn, and Bun and Deno.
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
    - ${env:npm_config_cache}/_cacache
    - ~/.local/share/pnpm
    - ~/Library/pnpm
    - ${env:PNPM_HOME}/store
    - ~/.cache/pnpm
    - ~/.yarn/berry
    - ~/.cache/yarn
    - ~/Library/Caches/Yarn
    - ~/.cache/node
    - ~/.cache/node-gyp
    - ~/Library/Caches/node-gyp
    - ~/.bun/install/cache
    - ${env:BUN_INSTALL_CACHE_DIR}
  seedCache:
    # npm appends to its index, and never changes a package.
    - from: ["${env:npm_config_cache}/_cacache", "${home}/.npm/_cacache"]
      to: npm/_cacache
      when: [package.json, "*/package.json"]
      link: content-v2/*/*/*/*
      skip: tmp
    # pnpm never changes a file of a package, and replaces a JSON file without writing into it.
    - from: ["${env:PNPM_HOME}/store", "${home}/.local/share/pnpm/store", "${home}/Library/pnpm/store"]
      to: pnpm-home/store
      when: [pnpm-*.yaml, "*/pnpm-*.yaml"]
      link: [v*/files/*/*, v*/index/*/*]
      copy: v*/index.db*
      skip: [v*/links, v*/projects, v*/tmp, v*/file+*, v*/index.db-shm]
    - from: ${home}/.cache/pnpm
      to: pnpm
      when: [pnpm-*.yaml, "*/pnpm-*.yaml"]
      link: "*.json"
      skip: dlx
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
    # Bun keeps a folder for each release of a package.
    - from: ["${env:BUN_INSTALL_CACHE_DIR}", "${home}/.bun/install/cache"]
      to: bun
      when: [package.json, "*/package.json"]
      link: "*@[0-9]*"
      skip: .tmp
environment:
  set:
    # npm would otherwise ask for its registry in the middle of any script.
    npm_config_update_notifier: "false"
  setExpanded:
    # Each tool writes to the project's cache.
    npm_config_cache: ${cache}/npm
    PNPM_HOME: ${cache}/pnpm-home
    YARN_GLOBAL_FOLDER: ${cache}/yarn-berry
    # node-gyp heeds XDG_CACHE_HOME on Linux alone.
    npm_package_config_node_gyp_devdir: ${cache}/node-gyp
    COREPACK_HOME: ${cache}/node/corepack
    BUN_INSTALL_CACHE_DIR: ${cache}/bun
    DENO_DIR: ${cache}/deno
    # Bun renames folders from its temp folder into its cache.
    BUN_TMPDIR: ${cache}
