# C and C++, with ccache.
extends: tools
filesystem:
  # These matter where another layer hides home.
  allowRead:
    # The user's settings and cache.
    - ~/.config/ccache
    - ~/.cache/ccache
    - ~/.ccache
    - ~/Library/Caches/ccache
    - ${env:CCACHE_DIR}
  seedCache:
    # ccache rewrites its counters, and replaces a result without writing into it.
    - from: ["${env:CCACHE_DIR}", "${home}/.ccache", "${home}/.cache/ccache", "${home}/Library/Caches/ccache"]
      to: ccache
      when: [Makefile, CMakeLists.txt, meson.build, configure]
      link: "?/?/*[RMW]"
      skip: [tmp, lock]
environment:
  setExpanded:
    # Results go to the project's cache, and temp files not to the user's runtime folder.
    CCACHE_DIR: ${cache}/ccache
    CCACHE_TEMPDIR: ${temp}
ignoreViolations:
  # ccache tries to mark a result of the user's as used.
  "*": [~/.cache/ccache/, ~/.ccache/]
