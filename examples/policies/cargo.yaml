# Build scripts and procedural macros run arbitrary code.
#   landstrip run -p cargo.yaml -- cargo test --offline
#   landstrip run -p cargo.yaml --proxy -- cargo fetch
filesystem:
  allowWrite:
    - .
    # Not all of ~/.cargo: its bin folder is on PATH, and its config names programs to run.
    - ~/.cargo/registry
    - ~/.cargo/git
    - ~/.cargo/.package-cache
    - ~/.cargo/.package-cache-mutate
    - ~/.cargo/.global-cache
    - ~/.cargo/.global-cache-journal
  denyWrite: [.git]
  denyRead: [~/.ssh, ~/.gnupg, ~/.aws, ~/.cargo/credentials, ~/.cargo/credentials.toml]
network:
  # Add your registry's hosts; only --proxy opens them.
  allowedDomains: []
environment:
  deny: ["CARGO_REGISTRY_TOKEN", "CARGO_REGISTRIES_*_TOKEN"]
