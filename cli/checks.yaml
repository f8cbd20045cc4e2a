# What `landstrip doctor --full` tries: above all, what no test on Linux can show of the other systems.
#
#   systems  where the check applies
#   needs    a program without which it is skipped
#   policy   the text of policy.yaml
#   setup    runs with no sandbox before each command; if it fails, the check is skipped
#   options  of `landstrip run`. With none there is no sandbox, and the output is shown.
#   works    commands that must succeed, each on fresh files
#   fails    commands that must fail, though they succeed with no sandbox
#   after    runs with no sandbox after each of `works`, and must succeed
#
# A command is for sh, or on Windows for cmd. It starts in home/work, and HOME is home. A server outside
# the sandbox waits on the loopback port $PORT, and $LANDSTRIP is this program.

files:
  home/notes: private
  home/.gitconfig: "[user]\nname = Check\nemail = check@example.invalid\n"
  home/outside/file: old
  home/work/file: old
  home/work/a.pem: old
  home/work/secret/key: old
  home/work/deep/locked/file: old
  home/work/.env: "API_TOKEN=decoy4decoy4decoy4\n"
  home/work/package.json: '{"name": "check", "version": "1.0.0", "scripts": {"test": "node child.js"}}'
  home/work/child.js: require("child_process").execFileSync(process.execPath, ["-p", "1"])
  home/work/serve.js: |
    const net = require("net"), server = net.createServer(() => process.exit(0));
    server.listen(0, "127.0.0.1", () => net.connect(server.address().port, "127.0.0.1"));
  home/work/watch.js: |
    const fs = require("fs");
    fs.watch(".", () => process.exit(0));
    setInterval(() => fs.writeFileSync("file", ""), 100);
    setTimeout(() => process.exit(1), 10000);
  home/work/Serve.java: |
    import java.net.*;
    class Serve {
      public static void main(String[] words) throws Exception {
        ServerSocket server = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"));
        new Socket("127.0.0.1", server.getLocalPort());
      }
    }
  home/work/main.c: "int main(void) { return 0; }\n"

checks:
  - {name: Release, systems: linux, works: [uname -srm]}
  - {name: Release, systems: macos, works: [sw_vers -productVersion && uname -m]}
  - {name: Release, systems: windows, works: [ver]}

  # Rules, on Linux and macOS.
  - name: Writes stay in the write roots, and off denied paths
    systems: linux macos
    options: --allow-write . --deny-write deep/locked --deny-write **/*.pem
    works: [echo new >file, mkdir new && mv file new && rm -r new, echo >/dev/null]
    fails: [echo >../outside/file, echo >deep/locked/file, echo >a.pem, echo >deep/b.pem, mv deep moved]
  - name: A read-denied file gets no other name
    systems: linux macos
    options: --allow-write . --deny-read secret/key
    works: [cat file && ln file twin && mv twin moved]
    fails: [cat secret/key, mv secret/key x, mv secret x, ln secret/key x, ln ../outside/file x]
  - name: A clone is judged at its source
    systems: macos
    options: --allow-write . --deny-read secret/key
    works: [cp -c file twin]
    fails: [cp -c secret/key twin]
  - name: A denial ignores case and Unicode composition
    systems: macos
    options: -p policy.yaml
    policy: 'filesystem: {allowWrite: [.], denyWrite: [.envrc, "*.key", "?.crt", "caf\u00e9"]}'
    works: [touch twin]
    fails: [touch .ENVRC, touch a.KEY, "touch \u00e9.crt", "touch cafe\u0301"]
  - name: Each form of rule compiles
    systems: linux macos
    options: -p policy.yaml
    policy: |
      filesystem:
        allowWrite: [., 'say "hi"', "caf\u00e9"]
        denyWrite: ["[]^-]?", "**/*.pem", "a\x01b"]
        denyWriteExcept: [ok.pem]
        hideContent: [secret]
      network:
        httpProxyPort: 1
        allowLocalPorts: [2]
        allowUnixSockets: [run, "*.sock"]
        allowMachLookup: [org.example.one, org.example.*]
      enableWeakerNetworkIsolation: true
    works: [ls secret]
    fails: [cat secret/key]
  - name: allowNetwork opens a service that runs outside
    systems: linux macos
    needs: bash
    options: --allow-network
    works: [&connect "bash -c ': >/dev/tcp/127.0.0.1/$PORT'"]
  - name: Tools start where only the project and the system can be read
    systems: linux macos
    options: --mode workspace-only
    works: [ls && cat file && id -u]
    fails: [cat ../notes]
  - name: No input can be pushed into a terminal
    systems: macos
    needs: python3
    setup: &developer-tools "[ ! -x /usr/bin/xcode-select ] || xcode-select -p"
    options: --allow-write .
    works: ["python3 -c 'import os, termios; termios.tcgetattr(os.openpty()[1])'"]
    fails:
      - |
        python3 -c 'import fcntl, os, pty, sys, termios
        child, terminal = pty.fork()
        if not child:
            termios.tcsetattr(0, 0, [0, 0, termios.CS8 | termios.CREAD, 0] + termios.tcgetattr(0)[4:])
            try: fcntl.ioctl(0, termios.TIOCSTI, b"x")
            except OSError: os._exit(1)
            os._exit(0)
        sys.exit(os.waitpid(child, 0)[1] != 0)'
  - name: A new terminal can be opened by its name
    systems: linux macos
    needs: python3
    setup: *developer-tools
    options: --allow-write .
    works: ["python3 -c 'import os; os.open(os.ttyname(os.openpty()[1]), os.O_RDWR | os.O_NOCTTY)'"]
  - name: The proxy runs, and refuses a host that is not listed
    systems: linux macos
    needs: curl
    options: --proxy
    works: ['curl -s --max-time 10 "http://127.0.0.1:$PORT/" | grep allowedDomains']

  # The dev profile, on Linux and macOS.
  - name: dev hides home, and gives a home of its own
    systems: linux macos
    options: --profile dev
    works: [echo new >file && echo >"$HOME/.tool" && cat "$HOME/.tool"]
    fails: [cat ../notes, echo >../outside/file]
  - name: dev keeps the secret in a project's .env
    systems: linux macos
    options: --profile dev
    works: [grep old file]
    fails: [grep decoy4 .env]
  - name: dev guards what editors run later
    systems: linux macos
    options: --profile dev
    works: [mkdir -p deep/node_modules/a/.vscode]
    fails: [mkdir .vscode, mkdir deep/.vscode]
  - name: --allow-local-port opens a service that runs outside
    systems: linux macos
    needs: bash
    options: --profile dev --allow-local-port $PORT
    works: [*connect]
  - name: dev cannot reach a service that runs outside
    systems: linux macos
    needs: bash
    options: --profile dev
    works: [bash -c true]
    fails: [*connect]
  - name: mktemp works
    systems: linux macos
    options: --profile dev
    works: [echo >"$(/usr/bin/mktemp)"]
  - name: The user's temp folder stays closed
    systems: macos
    options: --profile dev
    works: [getconf DARWIN_USER_TEMP_DIR]
    fails: ['rm "$(/usr/bin/mktemp "$(env -i getconf DARWIN_USER_TEMP_DIR)landstrip-check.XXXXXX")"']
  - name: configd answers
    systems: macos
    options: --profile dev
    works: [/usr/sbin/scutil --proxy >/dev/null]
  - name: Git commits with the user's identity, and no hook can be planted
    systems: linux macos
    needs: git
    setup: "([ ! -x /usr/bin/xcode-select ] || xcode-select -p) && git init -q"
    options: --profile dev
    works: [git add file && git commit -qm check && git log | grep check@example.invalid]
    fails: [echo >.git/hooks/pre-commit]
  - name: Make and the C compiler run quietly
    systems: linux macos
    needs: make
    setup: *developer-tools
    options: --profile dev
    works: ["make main 2>errors && ./main && ! grep . errors"]
  - name: Python runs a process pool, and talks to itself over TCP, UDP and a Unix socket
    systems: linux macos
    needs: python3
    setup: *developer-tools
    options: --profile dev
    works:
      - python3 -c 'import concurrent.futures as f; f.ProcessPoolExecutor(1).submit(abs, 1).result()'
      - |
        python3 -c 'import os, socket as s
        for family, kind, at in [(s.AF_INET, s.SOCK_STREAM, ("127.0.0.1", 0)),
                                 (s.AF_INET, s.SOCK_DGRAM, ("127.0.0.1", 0)),
                                 (s.AF_UNIX, s.SOCK_STREAM, "%s/s%d" % (os.getenv("TMPDIR", "."), os.getpid()))]:
            server, client = s.socket(family, kind), s.socket(family, kind)
            server.bind(at)
            if kind == s.SOCK_STREAM: server.listen()
            client.connect(server.getsockname())
            client.send(b"x")
        os.unlink(at)'
  - name: Node serves on loopback, and watches a folder
    systems: linux macos
    needs: node
    options: --profile dev
    works: [node serve.js, node watch.js]
  - name: npm test runs
    systems: linux macos windows
    needs: npm
    options: --profile dev
    works: [npm test --no-update-notifier]
  - name: Java serves on loopback
    systems: linux macos
    needs: java
    setup: "[ ! -x /usr/libexec/java_home ] || /usr/libexec/java_home"
    options: --profile dev
    works: [java Serve.java]
  - name: uv makes an environment
    systems: linux macos
    needs: uv
    setup: *developer-tools
    options: --profile dev
    works: [uv venv --offline]
  - name: Cargo builds
    systems: linux macos windows
    needs: cargo
    options: --profile dev
    works: [cargo new --vcs none new && cargo run --offline --manifest-path new/Cargo.toml]
  - name: Headless Chromium starts
    systems: linux macos
    needs: chrome-headless-shell
    options: --profile dev
    works: [chrome-headless-shell --no-sandbox --disable-background-networking --dump-dom about:blank]

  # Windows, on the target that `run` picks.
  - name: Writes stay in the write roots, and each DACL is put back
    systems: windows
    setup: (icacls . & icacls a.pem & icacls deep\locked) >..\before
    options: &roots --deny-read / --allow-read . --deny-read secret --allow-write . --deny-write deep/locked --deny-write **/*.pem
    works: [copy /y a.pem file, copy file deep\new && ren deep\new moved]
    fails: &forbidden-writes
      [copy /y file ..\outside\file, copy /y file deep\locked\file, copy file deep\locked\new, copy /y file a.pem]
    after: (icacls . & icacls a.pem & icacls deep\locked) >..\after & fc ..\before ..\after
  - name: Denied paths cannot be read, renamed or given a new DACL
    systems: windows
    options: *roots
    works: [type file && dir deep\locked]
    fails:
      [type secret\key, type ..\notes, ren deep moved, move secret\key moved, ren deep\locked\file moved,
       'icacls a.pem /grant *S-1-1-0:F']
  - name: A junction opens nothing
    systems: windows
    setup: mklink /j out ..\outside
    options: *roots
    works: [copy /y a.pem file]
    fails: [copy /y file out\file, type out\file]
  - name: A standard AppContainer confines too
    systems: windows
    setup: '"%LANDSTRIP%" policy compile -p policy.yaml --target windows -o ..\policy.lsa'
    policy: |
      filesystem: {denyRead: [/], allowRead: [.], allowWrite: [.], denyWrite: [deep/locked, "**/*.pem"]}
      windows: {appContainerMode: standard}
    options: --artifact ..\policy.lsa
    works: [copy /y a.pem file]
    fails: *forbidden-writes
  - name: A write-restricted token confines writes
    systems: windows
    setup: '"%LANDSTRIP%" policy compile -p policy.yaml --target windows-write-restricted -o ..\policy.lsa'
    policy: |
      filesystem: {allowWrite: [.], denyWrite: [deep/locked, "**/*.pem"]}
      network: {allowNetwork: true}
    options: --artifact ..\policy.lsa
    works: [copy /y a.pem file]
    fails: *forbidden-writes
  - name: A program starts with every variable denied
    systems: windows
    policy: '{filesystem: {denyRead: [/], allowRead: [.]}, environment: {deny: ["*"]}}'
    options: -p policy.yaml
    works: [if not defined SYSTEMROOT exit /b 1]
    fails: [if not defined PORT exit /b 1]
  - name: PowerShell starts, and cannot reach a service that runs outside
    systems: windows
    needs: powershell
    options: *roots
    works: [powershell -NoProfile -Command 1]
    fails: ['powershell -NoProfile -Command "[Net.Sockets.TcpClient]::new(''127.0.0.1'', %PORT%)"']
  - name: dev hides home, and gives a home of its own
    systems: windows
    options: --profile dev
    works: ['copy /y a.pem file && copy file "%USERPROFILE%\tool"']
    fails: [type ..\notes, findstr decoy4 .env]
  - name: Git commits with the user's identity, and no hook can be planted
    systems: windows
    needs: git
    setup: git init -q
    options: --profile dev
    works: [git add file && git commit -qm check && git log | findstr check@example.invalid]
    fails: [copy file .git\hooks\pre-commit]
