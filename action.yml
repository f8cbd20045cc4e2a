name: landstrip
description: Put landstrip on PATH, and run a script in its sandbox
inputs:
  run:
    description: A bash script to run confined. Without one, landstrip is only installed.
    default: ""
  options:
    description: The options of `landstrip run`, split at white space, with no quoting or globs.
    default: --profile dev
  working-directory:
    description: Where the script starts.
    default: .
outputs:
  receipt:
    description: The path of the script's receipt, as `landstrip run --report` writes it.
    value: ${{ steps.run.outputs.receipt }}
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/integrations/action/install"'
    # Inputs go through the environment, so that their text never becomes this script's.
    - shell: bash
      id: run
      if: inputs.run != ''
      working-directory: ${{ inputs.working-directory }}
      env:
        LANDSTRIP_OPTIONS: ${{ inputs.options }}
        LANDSTRIP_SCRIPT: ${{ inputs.run }}
      run: '"$GITHUB_ACTION_PATH/integrations/action/run"'
    - shell: bash
      if: always() && steps.run.outputs.receipt != ''
      continue-on-error: true
      env:
        LANDSTRIP_RECEIPT: ${{ steps.run.outputs.receipt }}
      run: >-
        jq -rf "$GITHUB_ACTION_PATH/integrations/action/summary.jq" "$LANDSTRIP_RECEIPT"
        >>"$GITHUB_STEP_SUMMARY"
