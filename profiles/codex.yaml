# Codex as a whole: it keeps its history, and cannot change its own hooks or settings.
extends: dev
filesystem:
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
    # It renews its login.
    - ~/.codex/auth.json
  # Its own login, which `secrets` hides.
  allowRead: [~/.codex, ~/.codex/auth.json]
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
