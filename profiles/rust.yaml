# Rust, with Cargo and rustup.
extends: tools
filesystem:
  # These matter where another layer hides home.
  allowRead:
    # The toolchains.
    - ~/.rustup
    - ${env:RUSTUP_HOME}
    # The user's settings and caches, but not the tokens beside them.
    - ~/.cargo/config.toml
    - ~/.cargo/registry
    - ~/.cargo/git
    - ${env:CARGO_HOME}/registry
    - ${env:CARGO_HOME}/git
  seedCache:
    # The user's settings still apply, and so do the tokens unless a layer hides them.
    - from: ["${env:CARGO_HOME}/config.toml", "${home}/.cargo/config.toml"]
      to: cargo/config.toml
      link: .
    - from: ["${env:CARGO_HOME}/credentials.toml", "${home}/.cargo/credentials.toml"]
      to: cargo/credentials.toml
      link: .
    # Cargo rewrites its index, and never changes a crate or a checkout.
    - from: ["${env:CARGO_HOME}/registry", "${home}/.cargo/registry"]
      to: cargo/registry
      when: [Cargo.toml, "*/Cargo.toml"]
      link: [cache/*/*, src/*/*, "*.pack"]
    - from: ["${env:CARGO_HOME}/git", "${home}/.cargo/git"]
      to: cargo/git
      when: [Cargo.toml, "*/Cargo.toml"]
      link: checkouts/*/*
      # Cargo resolves a repository's path before it fetches, and passes over links among its objects.
      copy: [db, "db/*-????????????????", db/*/objects/*]
environment:
  setExpanded:
    # Cargo has no setting for its cache alone.
    CARGO_HOME: ${cache}/cargo
