# Signs commits, and logs in to allowed hosts, through your SSH agent. No private key can be read.
# Mends: :22 /.ssh
extends: secrets
network:
  sshAgent: true
environment:
  allow: [SSH_AUTH_SOCK]
filesystem:
  allowRead:
    - ~/.ssh/*.pub
    - ~/.ssh/known_hosts
    - ~/.ssh/known_hosts2
    - ~/.ssh/allowed_signers
    - ~/.config/git/allowed_signers
  homeSettings:
    # A public key may be a link into a folder of dotfiles.
    - to: .ssh
      from: ${home}/.ssh/*.pub
      format: ssh
      keep: [ssh-*, ecdsa-*, sk-*]
    # Shared connections and other agents need sockets outside, and a command may hold a password.
    - to: .ssh/config
      from: ${home}/.ssh/config
      format: ssh
      keep:
        [Host, Match, HostName, HostKeyAlias, User, Port, ProxyJump, AddressFamily, Canonical*,
         IdentityFile, IdentitiesOnly, CertificateFile, PreferredAuthentications, "*Authentication",
         "*Algorithms", PubkeyAcceptedKeyTypes, Ciphers, MACs, Compression, RequiredRSASize,
         StrictHostKeyChecking, CheckHostIP, "*KnownHostsFile", RevokedHostKeys, ConnectTimeout,
         ConnectionAttempts, ServerAlive*, TCPKeepAlive, BatchMode, RequestTTY, LogLevel,
         IgnoreUnknown, Tag]
      files: [Include]
ignoreViolations:
  # ssh tries each private key, and then finds the same key in the agent.
  "*": [~/.ssh]
