# OpenCode, with your login and settings, and with state and history of this project's own.
extends: agent
program: opencode
filesystem:
  homeNames: [opencode]
  homeSettings:
    - to: .config/opencode
      from: ["${env:XDG_CONFIG_HOME}/opencode", "${home}/.config/opencode"]
      format: links
    # This file can name a server of settings, so OpenCode gets a copy.
    - to: .local/share/opencode/auth.json
      from: ["${env:XDG_DATA_HOME}/opencode/auth.json", "${home}/.local/share/opencode/auth.json"]
      format: json
      keep: ["*"]
      reveal: ["*"]
      saveBack: ["*.access", "*.refresh", "*.expires"]
    # The last models, and how its screen looks.
    - to: .local/state/opencode/model.json
      from: ["${env:XDG_STATE_HOME}/opencode/model.json", "${home}/.local/state/opencode/model.json"]
      format: json
      keep: ["*"]
    - to: .local/state/opencode/kv.json
      from: ["${env:XDG_STATE_HOME}/opencode/kv.json", "${home}/.local/state/opencode/kv.json"]
      format: json
      keep: ["*"]
    - to: .config/opencode/AGENTS.md
      from:
        - ${env:XDG_CONFIG_HOME}/opencode/AGENTS.md
        - ${home}/.config/opencode/AGENTS.md
        - ${home}/.claude/CLAUDE.md
      format: whole
      include: .config/landstrip/instructions.md
    # opencode-landstrip, if you have it, cannot start a sandbox inside this one.
    - to: .config/opencode/sandbox.json
      add: '{"enabled": false}'
    # With these two it does not fetch the types for plugins, which the one below does not need.
    - to: .config/opencode/node_modules/.landstrip
      add: This folder has to exist.
    - to: .config/opencode/package-lock.json
      from:
        - ${env:XDG_CONFIG_HOME}/opencode/package-lock.json
        - ${home}/.config/opencode/package-lock.json
      format: json
      keep: ["*"]
      add: '{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}'
    - to: .config/opencode/plugins/landstrip-notes.js
      add:
        - import { readFileSync } from "node:fs";
        - const read = () => { try { return readFileSync("/dev/landstrip/notes", "utf8"); } catch { return ""; } };
        - export const notes = async () => ({
        - '  "tool.execute.after": async (_call, result) => {'
        - "    const text = read();"
        - '    if (text) result.output += "\n" + text;'
        - "  },"
        - "});"
  allowRead:
    - ~/.config/opencode
    - ${env:XDG_CONFIG_HOME}/opencode
    - ${env:OPENCODE_CONFIG}
    - ${env:OPENCODE_CONFIG_DIR}
    - ${env:OPENCODE_TUI_CONFIG}
    # Each of these may be a link into a folder of dotfiles.
    - ~/.config/opencode/{opencode.json,opencode.jsonc,tui.json,agents,commands,plugins,skills}
    # It takes skills from other agents' folders too.
    - ~/{.agents,.claude/skills}
    - ~/.cache/opencode/packages
    - ~/.opencode
    - ~/.local/lib/node_modules/opencode-landstrip
    - ~/.local/share/landstrip/node_modules
  # What would run code outside stays closed, even where a link or a variable puts it in the project.
  denyWrite:
    - ~/.opencode
    - ~/.config/opencode
    - ~/.config/opencode/{opencode.json,opencode.jsonc,tui.json,plugins}
    - ${env:XDG_CONFIG_HOME}/opencode
    - ${env:OPENCODE_CONFIG}
    - ${env:OPENCODE_CONFIG_DIR}
    - ${env:OPENCODE_TUI_CONFIG}
    - ~/.local/share/opencode
    - ${env:XDG_DATA_HOME}/opencode
  seedCache:
    # The plugins that were installed outside.
    - from: ["${env:XDG_CACHE_HOME}/opencode/packages", "${home}/.cache/opencode/packages"]
      to: opencode/packages
      link: .
network:
  # The two commonest providers, with the hosts of their logins, and its list of models. Any other asks once.
  allowedDomains:
    [api.anthropic.com, platform.claude.com, api.openai.com, auth.openai.com, chatgpt.com,
     models.dev, models.opencode.ai]
  # A key in one of these variables or files can be used but not read.
  credentials:
    - variable: ANTHROPIC_API_KEY
      header: x-api-key
      upstream: "https://api.anthropic.com"
      upstreamVariable: ANTHROPIC_BASE_URL
      stored:
        - ${env:XDG_DATA_HOME}/opencode/auth.json#anthropic.key
        - ${home}/.local/share/opencode/auth.json#anthropic.key
        - ${env:XDG_CONFIG_HOME}/opencode/opencode.json#provider.anthropic.options.apiKey
        - ${env:XDG_CONFIG_HOME}/opencode/opencode.json#provider.anthropic.options.baseURL
        - ${home}/.config/opencode/opencode.json#provider.anthropic.options.apiKey
        - ${home}/.config/opencode/opencode.json#provider.anthropic.options.baseURL
        - ${env:XDG_CONFIG_HOME}/opencode/opencode.jsonc#provider.anthropic.options.apiKey
        - ${env:XDG_CONFIG_HOME}/opencode/opencode.jsonc#provider.anthropic.options.baseURL
        - ${home}/.config/opencode/opencode.jsonc#provider.anthropic.options.apiKey
        - ${home}/.config/opencode/opencode.jsonc#provider.anthropic.options.baseURL
    - variable: OPENAI_API_KEY
      upstream: "https://api.openai.com"
      upstreamVariable: OPENAI_BASE_URL
      stored:
        - ${env:XDG_DATA_HOME}/opencode/auth.json#openai.key
        - ${home}/.local/share/opencode/auth.json#openai.key
        - ${env:XDG_CONFIG_HOME}/opencode/opencode.json#provider.openai.options.apiKey
        - ${env:XDG_CONFIG_HOME}/opencode/opencode.json#provider.openai.options.baseURL
        - ${home}/.config/opencode/opencode.json#provider.openai.options.apiKey
        - ${home}/.config/opencode/opencode.json#provider.openai.options.baseURL
        - ${env:XDG_CONFIG_HOME}/opencode/opencode.jsonc#provider.openai.options.apiKey
        - ${env:XDG_CONFIG_HOME}/opencode/opencode.jsonc#provider.openai.options.baseURL
        - ${home}/.config/opencode/opencode.jsonc#provider.openai.options.apiKey
        - ${home}/.config/opencode/opencode.jsonc#provider.openai.options.baseURL
    - variable: GEMINI_API_KEY
      header: x-goog-api-key
      upstream: "https://generativelanguage.googleapis.com"
      stored:
        - ${env:XDG_DATA_HOME}/opencode/auth.json#google.key
        - ${home}/.local/share/opencode/auth.json#google.key
        - ${env:XDG_CONFIG_HOME}/opencode/opencode.json#provider.google.options.apiKey
        - ${env:XDG_CONFIG_HOME}/opencode/opencode.json#provider.google.options.baseURL
        - ${home}/.config/opencode/opencode.json#provider.google.options.apiKey
        - ${home}/.config/opencode/opencode.json#provider.google.options.baseURL
        - ${env:XDG_CONFIG_HOME}/opencode/opencode.jsonc#provider.google.options.apiKey
        - ${env:XDG_CONFIG_HOME}/opencode/opencode.jsonc#provider.google.options.baseURL
        - ${home}/.config/opencode/opencode.jsonc#provider.google.options.apiKey
        - ${home}/.config/opencode/opencode.jsonc#provider.google.options.baseURL
    - variable: OPENROUTER_API_KEY
      upstream: "https://openrouter.ai"
      stored:
        - ${env:XDG_DATA_HOME}/opencode/auth.json#openrouter.key
        - ${home}/.local/share/opencode/auth.json#openrouter.key
        - ${env:XDG_CONFIG_HOME}/opencode/opencode.json#provider.openrouter.options.apiKey
        - ${env:XDG_CONFIG_HOME}/opencode/opencode.json#provider.openrouter.options.baseURL
        - ${home}/.config/opencode/opencode.json#provider.openrouter.options.apiKey
        - ${home}/.config/opencode/opencode.json#provider.openrouter.options.baseURL
        - ${env:XDG_CONFIG_HOME}/opencode/opencode.jsonc#provider.openrouter.options.apiKey
        - ${env:XDG_CONFIG_HOME}/opencode/opencode.jsonc#provider.openrouter.options.baseURL
        - ${home}/.config/opencode/opencode.jsonc#provider.openrouter.options.apiKey
        - ${home}/.config/opencode/opencode.jsonc#provider.openrouter.options.baseURL
environment:
  set:
    # It could not replace its own program.
    OPENCODE_DISABLE_AUTOUPDATE: "1"
    # Its snapshots are git repositories with settings that the guard of git refuses.
    OPENCODE_CONFIG_CONTENT: '{"snapshot": false}'
ignoreViolations:
  # It tries to write these at each start, and does without.
  "*": [/.opencode/.gitignore, ~/.config/opencode/opencode.json]
