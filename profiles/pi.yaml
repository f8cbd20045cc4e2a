# Pi, with your login and settings, and with state and history of this project's own.
extends: agent
program: pi
filesystem:
  homeNames: [pi]
  homeSettings:
    - to: .pi/agent
      from: ["${env:PI_CODING_AGENT_DIR}", "${home}/.pi/agent"]
      format: links
    # A value in this file can be a command, so Pi gets a copy.
    - to: .pi/agent/auth.json
      from: ["${env:PI_CODING_AGENT_DIR}/auth.json", "${home}/.pi/agent/auth.json"]
      format: json
      keep: ["*"]
      reveal: ["*"]
      saveBack: ["*.access", "*.refresh", "*.expires"]
    - to: .pi/agent/settings.json
      from: ["${env:PI_CODING_AGENT_DIR}/settings.json", "${home}/.pi/agent/settings.json"]
      format: json
      keep: ["*", "!sessionDir"]
    - to: .pi/agent/trust.json
      from: ["${env:PI_CODING_AGENT_DIR}/trust.json", "${home}/.pi/agent/trust.json"]
      format: json
      keep: ["${project}*"]
    - to: .pi/agent/mcp.json
      from: ["${env:PI_CODING_AGENT_DIR}/mcp.json", "${home}/.pi/agent/mcp.json"]
      format: json
      keep: ["*"]
    - to: .pi/agent/AGENTS.md
      from: ["${env:PI_CODING_AGENT_DIR}/AGENTS.md", "${home}/.pi/agent/AGENTS.md"]
      format: whole
      include: .config/landstrip/instructions.md
    # pi-landstrip, if you have it, cannot start a sandbox inside this one.
    - to: .pi/agent/sandbox.json
      add: '{"enabled": false}'
    - to: .pi/agent/extensions/landstrip-notes.js
      add:
        - import { readFileSync } from "node:fs";
        - const read = () => { try { return readFileSync("/dev/landstrip/notes", "utf8"); } catch { return ""; } };
        - export default (pi) => pi.on("tool_result", ({ content }) => {
        - "  const text = read();"
        - '  return text ? { content: [...content, { type: "text", text }] } : undefined;'
        - "});"
  allowRead:
    - ~/.pi/agent/{models.json,keybindings.json,SYSTEM.md,APPEND_SYSTEM.md,extensions,skills,prompts,themes,npm,git,bin}
    - ${env:PI_CODING_AGENT_DIR}/{models.json,keybindings.json,SYSTEM.md,APPEND_SYSTEM.md,extensions,skills,prompts,themes,npm,git,bin}
    - ~/.agents
    - ~/.local/lib/node_modules/pi-landstrip
    - ~/.local/share/landstrip/node_modules
  # What would run code outside stays closed, even where a link or a variable puts it in the project.
  denyWrite:
    - ~/.agents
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
network:
  # The two commonest providers, with the hosts of their logins. Any other asks once.
  allowedDomains:
    [api.anthropic.com, platform.claude.com, api.openai.com, auth.openai.com, chatgpt.com]
  # A key in one of these variables or files can be used but not read.
  credentials:
    - variable: ANTHROPIC_API_KEY
      header: x-api-key
      upstream: "https://api.anthropic.com"
      stored:
        - ${env:PI_CODING_AGENT_DIR}/auth.json#anthropic.key
        - ${home}/.pi/agent/auth.json#anthropic.key
        - ${env:PI_CODING_AGENT_DIR}/models.json#providers.anthropic.apiKey
        - ${env:PI_CODING_AGENT_DIR}/models.json#providers.anthropic.baseUrl
        - ${home}/.pi/agent/models.json#providers.anthropic.apiKey
        - ${home}/.pi/agent/models.json#providers.anthropic.baseUrl
    - variable: OPENAI_API_KEY
      upstream: "https://api.openai.com"
      stored:
        - ${env:PI_CODING_AGENT_DIR}/auth.json#openai.key
        - ${home}/.pi/agent/auth.json#openai.key
        - ${env:PI_CODING_AGENT_DIR}/models.json#providers.openai.apiKey
        - ${env:PI_CODING_AGENT_DIR}/models.json#providers.openai.baseUrl
        - ${home}/.pi/agent/models.json#providers.openai.apiKey
        - ${home}/.pi/agent/models.json#providers.openai.baseUrl
    - variable: GEMINI_API_KEY
      header: x-goog-api-key
      upstream: "https://generativelanguage.googleapis.com"
      stored:
        - ${env:PI_CODING_AGENT_DIR}/auth.json#google.key
        - ${home}/.pi/agent/auth.json#google.key
        - ${env:PI_CODING_AGENT_DIR}/models.json#providers.google.apiKey
        - ${env:PI_CODING_AGENT_DIR}/models.json#providers.google.baseUrl
        - ${home}/.pi/agent/models.json#providers.google.apiKey
        - ${home}/.pi/agent/models.json#providers.google.baseUrl
    - variable: OPENROUTER_API_KEY
      upstream: "https://openrouter.ai"
      stored: &openrouter
        - ${env:PI_CODING_AGENT_DIR}/auth.json#openrouter.key
        - ${home}/.pi/agent/auth.json#openrouter.key
        - ${env:PI_CODING_AGENT_DIR}/models.json#providers.openrouter.apiKey
        - ${env:PI_CODING_AGENT_DIR}/models.json#providers.openrouter.baseUrl
        - ${home}/.pi/agent/models.json#providers.openrouter.apiKey
        - ${home}/.pi/agent/models.json#providers.openrouter.baseUrl
    # Some of its models speak Anthropic's protocol.
    - name: openrouter-messages
      variable: OPENROUTER_API_KEY
      header: x-api-key
      upstream: "https://openrouter.ai"
      stored: *openrouter
environment:
  deny: [PI_CODING_AGENT_SESSION_DIR]
  setExpanded:
    PI_CODING_AGENT_DIR: ${privateHome}/.pi/agent
  set:
    # It could not replace its own program.
    PI_OFFLINE: "1"
