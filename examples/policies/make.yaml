# A C or C++ build: landstrip run -p make.yaml -- make test
# The compiler's scratch files go to the private temp folder, which needs no rule.
filesystem:
  allowWrite: [.]
  denyWrite: [.git]
  denyRead: [~/.ssh, ~/.gnupg, ~/.aws]
