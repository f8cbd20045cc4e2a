# Go.
extends: tools
filesystem:
  # These matter where another layer hides home.
  allowRead:
    # Version managers.
    - ~/sdk
    - ~/.goenv
    - ~/.gvm
    - ${env:GOROOT}
    # The user's settings and modules.
    - ~/.config/go/env
    - ~/go/pkg/mod
    - ${env:GOMODCACHE}
    - ${env:GOPATH}/pkg/mod
  seedCache:
    # Go never changes a module that it has downloaded or unpacked.
    - from: ["${env:GOMODCACHE}", "${env:GOPATH}/pkg/mod", "${home}/go/pkg/mod"]
      to: go/pkg/mod
      when: [go.mod, "*/go.mod"]
      link: ["*@v[0-9]*", "*.zip"]
      skip: [cache/vcs, "*.lock"]
environment:
  setExpanded:
    # Modules, installed programs and compiled packages go to the project's cache.
    GOPATH: ${cache}/go
    GOMODCACHE: ${cache}/go/pkg/mod
    GOCACHE: ${cache}/go-build
ignoreViolations:
  # Go tries to count its own uses in home, and to make the folder for that.
  "*": [/go/telemetry, ~/.config/go]
