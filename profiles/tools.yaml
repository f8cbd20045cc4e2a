# What the toolchains share: the programs on PATH, and a cache for this project alone.
filesystem:
  # An install script that could write the user's own caches would poison the next unconfined build.
  allowWrite: ["${cache}"]
  # These matter where another layer hides home.
  allowRead:
    - ${cache}
    # Programs, and the libraries that they find beside themselves.
    - ${path}
    - ${path}/../lib
    - ${path}/../libexec
    # Version managers that serve many languages.
    - ~/.asdf
    - ~/.tool-versions
    - ~/.local/share/mise
    - ~/.config/mise
    - ${env:CONDA_PREFIX}
    - ${env:HOMEBREW_PREFIX}
    # Those of languages that need no profile of their own, and the user's packages for them.
    - ~/.rbenv
    - ~/.rvm
    - ~/.rubies
    - ~/.gem/ruby
    - ~/.local/share/gem/ruby
    - ${env:GEM_HOME}
    - ~/.plenv
    - ~/perl5/lib
    - ~/.phpenv
    - ~/.config/composer/vendor
    - ~/.composer/vendor
    - ${env:DOTNET_ROOT}
    - ~/.nuget/packages
    - ~/.cache/composer
  seedCache:
    # RubyGems and NuGet never change a package that they have unpacked.
    - from: ${home}/.gem/ruby
      to: ${privateHome}/.gem/ruby
      link: ["*/gems/*", "*.gem"]
    - from: ${home}/.local/share/gem/ruby
      to: ${privateHome}/.local/share/gem/ruby
      link: ["*/gems/*", "*.gem"]
    - from: ${env:GEM_HOME}
      to: gems
      link: ["gems/*", "*.gem"]
    - from: ${home}/.nuget/packages
      to: ${privateHome}/.nuget/packages
      link: "*/*"
    # Composer marks an archive as used, so it gets copies.
    - from: ${home}/.cache/composer
      to: composer
      when: [composer.json, "*/composer.json"]
      skip: vcs
network:
  # On macOS, uv and other Rust programs panic if they cannot ask this service for the proxy settings.
  allowMachLookup: [com.apple.SystemConfiguration.configd]
windows:
  # Node, Cargo and Ninja read their children's output through these.
  allowNamedPipes: true
environment:
  setExpanded:
    # Most tools keep their caches under this.
    XDG_CACHE_HOME: ${cache}
    # RubyGems and Bundler would install beside Ruby itself, or in the user's own GEM_HOME.
    GEM_HOME: ${cache}/gems
    # All of a user's tmux servers share one folder in /tmp, which only one project could own.
    TMUX_TMPDIR: ${temp}
  set:
    # In each new home, .NET would try to repair its own folder, which is read-only here.
    DOTNET_SKIP_WORKLOAD_INTEGRITY_CHECK: "true"
ignoreViolations:
  "*":
    # Python tries to store compiled code beside a library that it may not change.
    - /__pycache__
    # RubyGems, Bundler and .NET try to keep notes in the folders that they are installed in.
    - /var/lib/gems/
    - /bundler.lock
    - dotnet/metadata
    # .NET tries to remove a folder of locks that another process made.
    - /tmp/.dotnet
    # The JVM and browsers try to say what a core dump should hold, and which process to kill first.
    - /coredump_filter
    - /oom_score_adj
