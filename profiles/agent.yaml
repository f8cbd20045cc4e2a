# What the profiles of whole agents share: dev, and what the model is told of it.
extends: dev
filesystem:
  # An agent runs for hours, and the user may save a .env meanwhile.
  maskNewSecrets: true
  homeSettings:
    # Each agent's profile includes this in the instructions that the agent loads.
    - to: .config/landstrip/instructions.md
      add:
        - "# Sandbox"
        - You and your commands are confined by landstrip, a sandbox that the user chose.
        - "- You can write in the project and in $TMPDIR, but not to git's hooks or to the settings of editors and agents."
        - "- ~ is a private folder of this project, where the user does not look. The user's own home, ${home}, is hidden."
        - "- Keys and passwords in variables and .env files are missing, or are stand-ins."
        - "- A new host is refused unless the user approves it."
        - "- Lines that start with [sandbox] say what was denied, and what the user can do. Pass that on. Root, sudo and other ways around a denial do not work, so do not try them."
        - "- If you lose files, the user can often bring them back with `landstrip undo -- PATH`, outside."
ignoreViolations:
  # Agents ask tmux about its keys and colours, and do without the answer.
  "*": [/tmp/tmux-]
