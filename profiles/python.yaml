# Python, with pip, uv and Poetry.
extends: tools
filesystem:
  # These matter where another layer hides home.
  allowRead:
    # Version managers, and tools that were installed for the user.
    - ~/.pyenv
    - ${env:PYENV_ROOT}
    - ${env:VIRTUAL_ENV}
    - ~/.local/share/uv
    - ~/.local/share/pipx
    - ~/.local/share/pypoetry
    # The user's settings and caches.
    - ~/.config/pip
    - ~/.config/uv
    - ~/.cache/pip
    - ~/Library/Caches/pip
    - ${env:PIP_CACHE_DIR}
    - ~/.cache/uv
    - ${env:UV_CACHE_DIR}
  seedCache:
    # pip replaces a cached file, and never writes into one.
    - from: ["${env:PIP_CACHE_DIR}", "${home}/.cache/pip", "${home}/Library/Caches/pip"]
      to: pip
      when: [pyproject.toml, setup.py, requirements*.txt, "*/pyproject.toml"]
      link: ["*.body", "*.whl"]
    # uv lists a wheel that it has unpacked before it installs it, and cannot do that from a link.
    - from: ["${env:UV_CACHE_DIR}", "${home}/.cache/uv"]
      to: uv
      when: [pyproject.toml, requirements*.txt, "*/pyproject.toml"]
      link: "*.whl"
      whole: archive-v*/*
      skip: [builds-v*, environments-v*, git-v*, sdists-v*/*/src, .tmp*]
environment:
  setExpanded:
    # Each tool writes to the project's cache.
    PIP_CACHE_DIR: ${cache}/pip
    UV_CACHE_DIR: ${cache}/uv
    # A hard link would give a file of the user's cache a writable name, and so is refused.
    UV_LINK_MODE: copy
