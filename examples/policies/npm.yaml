# Install scripts run arbitrary code.
#   landstrip run -p npm.yaml -- npm test
#   landstrip run -p npm.yaml --proxy -- npm ci
filesystem:
  allowWrite: [., ~/.npm]
  denyWrite: [.git]
  # ~/.npmrc may hold a publishing token. A project's own .npmrc stays readable.
  denyRead: [~/.ssh, ~/.gnupg, ~/.aws, ~/.npmrc]
network:
  # Add your registry's host; only --proxy opens it.
  allowedDomains: []
environment:
  deny: [NPM_TOKEN, NODE_AUTH_TOKEN, GITHUB_TOKEN]
  set:
    npm_config_update_notifier: "false"
