# Pi as a whole: it keeps its history, and cannot change its own extensions or settings.
extends: dev
program: pi
filesystem:
  homeNames: [pi]
  # Only what is data. Settings, extensions and packages stay closed, and so do auth.json and
  # models.json, where a value can be a command.
  allowWrite:
    - ~/.pi/agent/sessions
    - ${env:PI_CODING_AGENT_DIR}/sessions
    # It takes a lock even to read a file.
    - ~/.pi/agent/*.lock
    - ${env:PI_CODING_AGENT_DIR}/*.lock
  # They stay closed where a link, a variable or another layer puts them in a writable folder.
  denyWrite:
    - ~/.agents
    - ${privateHome}/.pi/agent/settings.json
    - ~/.pi/agent/settings.json
    - ~/.pi/agent/mcp.json
    - ~/.pi/agent/models.json
    - ~/.pi/agent/auth.json
    - ~/.pi/agent/trust.json
    - ~/.pi/agent/sandbox.json
    - ~/.pi/agent/extensions
    - ~/.pi/agent/skills
    - ~/.pi/agent/npm
    - ~/.pi/agent/git
    - ~/.pi/agent/bin
    - ${env:PI_CODING_AGENT_DIR}/settings.json
    - ${env:PI_CODING_AGENT_DIR}/mcp.json
    - ${env:PI_CODING_AGENT_DIR}/models.json
    - ${env:PI_CODING_AGENT_DIR}/auth.json
    - ${env:PI_CODING_AGENT_DIR}/trust.json
    - ${env:PI_CODING_AGENT_DIR}/sandbox.json
    - ${env:PI_CODING_AGENT_DIR}/extensions
    - ${env:PI_CODING_AGENT_DIR}/skills
    - ${env:PI_CODING_AGENT_DIR}/npm
    - ${env:PI_CODING_AGENT_DIR}/git
    - ${env:PI_CODING_AGENT_DIR}/bin
  # Its own login, which `secrets` hides. The private home links to these.
  allowRead:
    - ~/.pi
    - ~/.pi/agent/auth.json
    - ${env:PI_CODING_AGENT_DIR}
    - ${env:PI_CODING_AGENT_DIR}/auth.json
    - ~/.agents
    # Each of these may be a link into a folder of dotfiles.
    - ~/.pi/agent/{settings.json,models.json,AGENTS.md,extensions,skills,prompts}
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
