# Each sandbox on the system that it is for.
name: native

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - name: Build
        run: ./bootstrap --with-test-tools --enable-werror
      - name: Try the sandbox
        run: build/landstrip doctor
      # As root, the tests cover both kinds of user. Ubuntu keeps namespaces from ordinary ones.
      - name: Run the tests
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          sudo make -C build check

  macos:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-latest, macos-14, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install the tools
        run: |
          brew install autoconf automake bison cjson libyaml make pkgconf re2c
          echo "$(brew --prefix make)/libexec/gnubin" >>"$GITHUB_PATH"
          python -m pip install pytest
      - name: Build
        run: ./bootstrap --enable-werror
      - name: Try Seatbelt
        run: build/landstrip doctor --full
      - name: Check what the profiles assume
        run: python -B -m pytest -m 'not heavy' tests/macos
      - name: Run the behaviour cases
        if: ${{ !cancelled() }}
        run: python -B -m pytest -m 'portable and not heavy' tests/behaviour

  windows-build:
    runs-on: ubuntu-latest
    container: debian:bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - name: Install the tools
        run: |
          apt-get update
          apt-get install -y --no-install-recommends autoconf automake bison dpkg-dev gcc \
            gcc-mingw-w64-x86-64-win32 libc6-dev make pkgconf re2c
      - name: Build
        run: integrations/cross-build win32-x64 out
      - uses: actions/upload-artifact@v4
        with:
          name: win32-x64
          path: out

  windows:
    needs: windows-build
    runs-on: windows-latest
    timeout-minutes: 30
    env:
      LANDSTRIP_BIN: out/bin
      # The runner is thrown away, so the tests may create local accounts on it.
      LANDSTRIP_MAY_INSTALL: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v4
        with:
          name: win32-x64
          path: out
      - name: Install pytest
        run: python -m pip install pytest
      - name: Run the behaviour cases
        run: >-
          python -m pytest -c tests/windows/native/pytest.ini
          --confcutdir tests/windows/native tests/windows/native
