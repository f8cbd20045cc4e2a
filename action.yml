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
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/integrations/action/install"'
    # Inputs go through the environment, so that their text never becomes this script's.
    - shell: bash
      if: inputs.run != ''
      working-directory: ${{ inputs.working-directory }}
      env:
        LANDSTRIP_OPTIONS: ${{ inputs.options }}
        LANDSTRIP_SCRIPT: ${{ inputs.run }}
      run: '"$GITHUB_ACTION_PATH/integrations/action/run"'
