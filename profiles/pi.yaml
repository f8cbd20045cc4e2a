# Pi as a whole: it keeps its history, and cannot change its own extensions or settings.
extends: dev
filesystem:
  # Only what is data. Settings, extensions and packages stay closed, and so do auth.json and
  # models.json, where a value can be a command.
  allowWrite:
    - ~/.pi/agent/sessions
    # It takes a lock even to read a file.
    - ~/.pi/agent/*.lock
  # Its own login, which `secrets` hides.
  allowRead: [~/.pi, ~/.pi/agent/auth.json]
network:
  # The two commonest providers. Add yours with --allow-domain.
  allowedDomains: [api.anthropic.com, api.openai.com]
environment:
  # It has no variable for its model's address, so it needs the key itself.
  allow: [ANTHROPIC_API_KEY, OPENAI_API_KEY]
ignoreViolations:
  # It tries these at each start, and does without them.
  "*":
    - ~/.pi/agent/models-store.json
