# Codex as a whole: it keeps its history, and cannot change its own hooks or settings.
extends: dev
program: codex
filesystem:
  homeNames: [codex]
  # Only what is data. config.toml, hooks, rules and skills stay closed, and so do the shell
  # snapshots and the folder of commands that other sessions run.
  allowWrite:
    - ~/.codex/sessions
    - ~/.codex/archived_sessions
    - ~/.codex/thread-writer-locks
    - ~/.codex/history.jsonl
    - ~/.codex/session_index.jsonl
    - ~/.codex/*.sqlite*
    - ~/.codex/log
    - ~/.codex/installation_id
    - ~/.codex/models_cache.json
    - ~/.codex/version.json
    - ${env:CODEX_HOME}/{sessions,archived_sessions,thread-writer-locks,history.jsonl,session_index.jsonl}
    - ${env:CODEX_HOME}/{*.sqlite*,log,installation_id,models_cache.json,version.json}
    # It renews its login. The old one is spent by then, so each step of saving must be allowed.
    - ~/.codex/{auth.json,auth.lock,auth.json.lock,.auth-*}
    - ${env:CODEX_HOME}/{auth.json,auth.lock,auth.json.lock,.auth-*}
  # They stay closed where a link, a variable or another layer puts them in a writable folder.
  denyWrite:
    - ~/.agents
    - ${privateHome}/.codex/config.toml
    - ~/.codex/config.toml
    - ~/.codex/*.config.toml
    - ~/.codex/.env
    - ~/.codex/hooks.json
    - ~/.codex/hooks
    - ~/.codex/rules
    - ~/.codex/agents
    - ~/.codex/plugins
    - ~/.codex/skills
    - ~/.codex/shell_snapshots
    - ~/.codex/tmp
    - ~/.codex/.tmp
    - ${env:CODEX_HOME}/config.toml
    - ${env:CODEX_HOME}/*.config.toml
    - ${env:CODEX_HOME}/.env
    - ${env:CODEX_HOME}/hooks.json
    - ${env:CODEX_HOME}/hooks
    - ${env:CODEX_HOME}/rules
    - ${env:CODEX_HOME}/agents
    - ${env:CODEX_HOME}/plugins
    - ${env:CODEX_HOME}/skills
    - ${env:CODEX_HOME}/shell_snapshots
    - ${env:CODEX_HOME}/tmp
    - ${env:CODEX_HOME}/.tmp
  # Its own login, which `secrets` hides. The private home links to these.
  allowRead:
    - ~/.codex
    - ~/.codex/auth.json
    - ${env:CODEX_HOME}
    - ${env:CODEX_HOME}/auth.json
    - ~/.agents
    # Each of these may be a link into a folder of dotfiles.
    - ~/.codex/{config.toml,AGENTS.md,hooks.json,rules,skills,prompts}
network:
  # Its model, with a key or with a subscription, and the host that renews a login.
  allowedDomains: [api.openai.com, chatgpt.com, auth.openai.com]
environment:
  # It has no variable for its model's address, so it needs the key itself.
  allow: [CODEX_API_KEY, OPENAI_API_KEY]
ignoreViolations:
  # It tries these at each start, and does without them.
  "*":
    - ~/.codex/tmp
    - ~/.codex/.tmp
    - ~/.codex/skills
    - ~/.codex/shell_snapshots
