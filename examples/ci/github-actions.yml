# Compiles ci/sandbox.json once, and runs each build command from the cached artifact.
# It is for runners that have landstrip, landstrip-exec and jq installed.
name: build
on: [push, pull_request]

permissions:
  contents: read

jobs:
  sandbox:
    runs-on: [self-hosted, linux, x64]
    outputs:
      key: ${{ steps.compile.outputs.key }}
      path: ${{ steps.compile.outputs.path }}
    steps:
      - uses: actions/checkout@v4
      - id: compile
        shell: bash
        run: |
          landstrip doctor
          landstrip policy compile -p ci/sandbox.json --cache-dir .landstrip |
            jq -r '"key=\(.key)", "path=\(.path)"' >>"$GITHUB_OUTPUT"
      - uses: actions/cache/save@v4
        with:
          path: ${{ steps.compile.outputs.path }}
          key: landstrip-${{ steps.compile.outputs.key }}

  build:
    needs: sandbox
    runs-on: [self-hosted, linux, x64]
    env:
      SANDBOX: ${{ needs.sandbox.outputs.path }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache/restore@v4
        with:
          path: ${{ needs.sandbox.outputs.path }}
          key: landstrip-${{ needs.sandbox.outputs.key }}
      - name: Rebuild the artifact if the cache lost or changed it
        run: |
          landstrip policy compile -p ci/sandbox.json --cache-dir .landstrip
      - name: Fetch dependencies, from the allowed domains alone
        run: |
          landstrip-exec "$SANDBOX" --proxy -- make deps
      - name: Build and test, with no network
        run: |
          landstrip-exec "$SANDBOX" -- make
          landstrip-exec "$SANDBOX" -- make check
