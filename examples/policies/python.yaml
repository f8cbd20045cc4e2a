# A virtual environment and tests that may start servers on loopback.
#   landstrip run -p python.yaml -- python3 -m venv .venv
#   landstrip run -p python.yaml -- .venv/bin/python -m unittest
filesystem:
  allowWrite: [.]
  denyWrite: [.git, "**/.env", "**/*.pem"]
  # pip carries a bundle of certificates.
  denyWriteExcept: ["**/cacert.pem"]
  denyRead: [~/.ssh, ~/.gnupg, ~/.aws, ~/.pypirc]
network:
  allowLocalBinding: true
environment:
  deny: ["TWINE_*"]
  # A cache that other projects share would let this one plant wheels for them.
  set: {PIP_NO_CACHE_DIR: "1"}
