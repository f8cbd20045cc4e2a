# Lets git and gh read, push and open pull requests for the project's own remotes on GitHub.
# Mends: .github.com:443 /.config/gh /.git-credentials
extends: secrets
network:
  credentials:
    # Fetching and pushing. GH_TOKEN comes first, and the entries below share it.
    - name: github-git
      variable: GH_TOKEN
      command: printenv GITHUB_TOKEN || gh auth token -h github.com || printf 'url=https://github.com\n\n' | GIT_TERMINAL_PROMPT=0 GIT_ASKPASS=false SSH_ASKPASS=false GCM_INTERACTIVE=0 git credential fill | sed -n s/^password=//p
      upstream: https://github.com
      remotes: github.com
      methods: [GET, POST]
      paths: ["/${remote}/info/refs?", "/${remote}/git-upload-pack?", "/${remote}/git-receive-pack?"]
    # Reading. Secrets, variables, keys and hooks are not among these.
    - name: github-read
      variable: GH_TOKEN
      upstream: https://api.github.com
      remotes: github.com
      methods: [GET, HEAD]
      paths:
        - /?
        - /user?
        - /meta?
        - /rate_limit?
        - /repos/${remote}?
        - /repos/${remote}/actions/jobs
        - /repos/${remote}/actions/runs
        - /repos/${remote}/actions/workflows
        - /repos/${remote}/branches
        - /repos/${remote}/check-runs
        - /repos/${remote}/commits
        - /repos/${remote}/compare
        - /repos/${remote}/contents
        - /repos/${remote}/git
        - /repos/${remote}/issues
        - /repos/${remote}/labels
        - /repos/${remote}/milestones
        - /repos/${remote}/pulls
        - /repos/${remote}/readme
        - /repos/${remote}/releases
        - /repos/${remote}/tags
    # Opening a pull request, and commenting. Merging and approving are left to you.
    - name: github-write
      variable: GH_TOKEN
      upstream: https://api.github.com
      remotes: github.com
      methods: [POST]
      paths: ["/repos/${remote}/pulls?", "/repos/${remote}/issues/*/comments?"]
    # Most of gh speaks GraphQL. A mutation is held to the remotes, but a query cannot be.
    - name: github-graphql
      variable: GH_TOKEN
      upstream: https://api.github.com
      remotes: github.com
      methods: [POST]
      paths: ["/graphql?"]
      mutations: [createPullRequest]
      deniedFields:
        [Blob, DeployKey, Gist, GistComment, Package, PackageFile, PackageTag, PackageVersion,
         PublicKey, ReleaseAsset, deployKey, deployKeys, diffHunk, gist, gistComments, gists,
         migrationLogUrl, packages, publicKeys, recoveryCodes, releaseAssets, tarballUrl,
         tempCloneToken, verificationToken, zipballUrl]
    # Without your login, public repositories can be read. Nothing else passes, with any login.
    - name: github-public
      upstream: https://github.com
      methods: [GET, HEAD]
    - name: github-public-fetch
      upstream: https://github.com
      methods: [POST]
      paths: ["/*/*/git-upload-pack?"]
    - name: github-public-api
      upstream: https://api.github.com
      methods: [GET, HEAD]
      paths:
        ["/repos/*/*?", "/repos/*/*/commits", "/repos/*/*/contents", "/repos/*/*/git", "/repos/*/*/issues",
         "/repos/*/*/pulls", "/repos/*/*/readme", "/repos/*/*/releases", "/repos/*/*/tags",
         "/repos/*/*/tarball", "/repos/*/*/zipball", "/search"]
environment:
  set:
    GH_NO_UPDATE_NOTIFIER: "1"
    # Now and then gh would report its use to a host that is closed.
    GH_TELEMETRY: "0"
  setExpanded:
    # The real folder is hidden, and gh stops at settings that it cannot read.
    GH_CONFIG_DIR: ${temp}/gh
    # Git gives the stand-in as its password, and reaches a remote that is written for SSH by HTTPS.
    GIT_CONFIG_PARAMETERS: >-
      'credential.https://github.com.helper='
      'credential.https://github.com.helper=!f() { echo username=x-access-token; echo password=$GH_TOKEN; }; f'
      'url.https://github.com/.insteadOf=git@github.com:'
      'url.https://github.com/.insteadOf=ssh://git@github.com/'
      ${env:GIT_CONFIG_PARAMETERS}
