"""Everyday jobs. Each is a script that prints "done", with the files of its project.

NAME stands for the package that it needs, and URL for the registry.
"""

import json
from dataclasses import dataclass, field


@dataclass
class Job:
    title: str
    script: str
    files: dict = field(default_factory=dict)
    offline: str = ""  # the same work from a cache that an unconfined run of `script` has filled
    hidden_home: bool = False
    settings: str = ""  # a file in the user's home that holds a secret
    is_browser: bool = False  # it gets a network of its own, since a browser calls its maker


NODE = {"package.json": '{"name": "app", "version": "1.0.0", "license": "MIT", '
                        '"dependencies": {"NAME": "1.0.0"}, "scripts": {"test": "node t.js"}}',
        "t.js": "console.log(require('NAME'))"}
NPM = "npm i --registry URL/npm --no-audit --no-fund"
# Node resolves a package's own files from where each really is.
PNPM = "pnpm install --registry URL/npm %s && test ! -L node_modules/NAME/index.js && node t.js"
YARN = ("YARN_NPM_REGISTRY_SERVER=URL/npm YARN_UNSAFE_HTTP_WHITELIST=127.0.0.1 "
        "YARN_ENABLE_TELEMETRY=0 yarn install && yarn node t.js")
PYTHON = {"requirements.txt": "NAME\n", "t.py": "import NAME; print(NAME.WORD)"}
UV = "uv venv -q -p /usr/bin/python3 && uv pip install -i URL/python -r requirements.txt"
RUST = {"Cargo.toml": '[package]\nname="app"\nversion="1.0.0"\nedition="2021"\n'
                      '[dependencies]\nNAME={version="1",registry="mock"}\n',
        ".cargo/config.toml": '[registries.mock]\nindex="sparse+URL/cargo/"\n',
        "src/main.rs": 'fn main() { println!("{}", NAME::WORD) }\n#[test] fn t() { main() }'}
GO = {"go.mod": "module app\ngo 1.20\nrequire example.test/NAME v1.0.0\n",
      "a.go": 'package main\nimport "os"\nimport "example.test/NAME"\n'
              "func main() { os.Stdout.WriteString(NAME.Word) }\n"}
GO_RUN = "GOSUMDB=off GOFLAGS=-mod=mod go run ."
MAVEN = {"pom.xml": "<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId>"
                    "<parent><groupId>test</groupId><artifactId>NAME</artifactId><version>1"
                    "</version><relativePath/></parent><repositories><repository><id>central</id>"
                    "<url>URL/maven</url></repository></repositories></project>"}
GRADLE = {"settings.gradle": "", "src/main/java/A.java": "class A {}",
          "build.gradle": "plugins { id 'java' }\nrepositories { maven { url = 'URL/maven'; "
                          "allowInsecureProtocol = true } }\n"
                          "dependencies { implementation 'test:NAME:1' }\n"}
C = {"Makefile": "app: a.o\n\tcc -o app a.o\na.o: a.c\n\tccache cc -c a.c\n",
     "a.c": '#include <stdio.h>\nint main(void) { puts("done"); }\n'}
SERVER = ("s = require('http').createServer((q, r) => r.end('<p>do' + 'ne')).listen(0, () => {"
          "url = 'http://127.0.0.1:' + s.address().port; %s })")
NO_NAMES = '"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"'
CHROMIUM = (f"chromium --headless --no-sandbox --disable-background-networking {NO_NAMES} "
            "--user-data-dir=$TMPDIR/browser --dump-dom ")
PLAYWRIGHT = """(async () => {
    const browser = await require('playwright-core').chromium.launch(
        {executablePath: '/usr/bin/chromium', args: [%s]});
    const page = await browser.newPage();
    await page.goto(url);
    await page.screenshot({path: 'page.png'});
    console.log(await page.textContent('p'));
    await browser.close();
    s.close() })()""" % NO_NAMES
CMAKE = {"CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(app C)\n"
                           "add_executable(app a.c)\nenable_testing()\nadd_test(t app)\n",
         "a.c": C["a.c"]}
SQLITE = """import sqlite3
writer, reader = (sqlite3.connect("db", isolation_level=None) for _ in "ab")
writer.executescript("pragma journal_mode=wal; create table t(a); insert into t values('done')")
print(*reader.execute("select a from t").fetchone())"""
BROWSE = (f"require('child_process').exec('{CHROMIUM}' + url, (e, out, err) => "
          "{ console.log(out); console.error(err); process.exit() })")
JAVA = """class A { public static void main(String[] a) throws Exception {
    java.io.File.createTempFile("own", null).delete();
    int port = new java.net.ServerSocket(0).getLocalPort();
    new java.net.Socket("127.0.0.1", port).close();
    System.out.println("done"); } }"""
BUN = "bun install --registry URL/npm && bun t.js"
DOTNET = {"app.csproj": '<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><OutputType>Exe'
                        "</OutputType><TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion"
                        ")</TargetFramework><NuGetAudit>false</NuGetAudit></PropertyGroup>"
                        '<ItemGroup><PackageReference Include="NAME" Version="1.0.0"/></ItemGroup>'
                        "</Project>",
          "nuget.config": '<configuration><packageSources><clear/><add key="mock" value='
                          '"URL/nuget/index.json" allowInsecureConnections="true"/>'
                          "</packageSources></configuration>",
          "a.cs": "System.Console.WriteLine(Words.Word);"}
DOTNET_RUN = "dotnet build --disable-build-servers -o out && dotnet out/app.dll"
RUBY = {"gem/a.gemspec": "Gem::Specification.new('NAME', '1.0') { |s| s.summary = 'a'; "
                         "s.authors = ['a']; s.files = ['lib/NAME.rb'] }",
        "gem/lib/NAME.rb": "puts 'done'", "Gemfile": "gem 'NAME'\n"}
BUNDLE = "bundle install --local && bundle exec ruby -e 'require \"NAME\"'"
PHP = {"composer.json": '{"require": {"test/NAME": "1.0.0"}, "config": {"secure-http": false}, '
                        '"repositories": [{"type": "composer", "url": "URL/composer/NAME"}, '
                        '{"packagist.org": false}]}',
       "t.php": '<?php require "vendor/autoload.php"; echo WORD, "\\n";'}
COMPOSER = "composer install -n && php t.php"
POETRY = {"pyproject.toml": '[tool.poetry]\nname="app"\nversion="1"\ndescription=""\nauthors=[]\n'
                            '[tool.poetry.dependencies]\npython="^3.9"\nNAME="1.0"\n'
                            '[[tool.poetry.source]]\nname="mock"\nurl="URL/python"\ndefault=true\n',
          "t.py": PYTHON["t.py"]}
NOTEBOOK = json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [
    {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None,
     "source": "!echo done >word"}]})

JOBS = {
    "npm": Job("`npm i` of a package with a `.pem`, and `npm test`",
               f"{NPM} && test -f node_modules/NAME/ca.pem && npm test", NODE,
               offline=f"{NPM} --offline && npm test", hidden_home=True),
    "npm-pack": Job("`npm pack`", "npm pack && test -f app-1.0.0.tgz && echo done", NODE),
    "pnpm": Job("`pnpm install` and a test", PNPM % "", {**NODE, "pnpm-workspace.yaml": ""},
                offline=PNPM % "--offline", hidden_home=True),
    "yarn": Job("`yarn install` and a test", YARN, {**NODE, "yarn.lock": ""},
                offline=f"export YARN_ENABLE_OFFLINE_MODE=1 YARN_ENABLE_NETWORK=0; {YARN}",
                hidden_home=True),
    "yarn-settings": Job("the same, where there is a `~/.yarnrc.yml`", YARN,
                         {**NODE, "yarn.lock": ""}, settings="~/.yarnrc.yml"),
    "bun": Job("`bun install` and a test", BUN, NODE, offline=BUN, hidden_home=True),
    "bun-archive": Job("`bun add` of a local archive",
                       "tar czf dep.tgz package && "
                       "bun add --registry URL/npm ./dep.tgz && bun t.js",
                       {"package.json": "{}", "t.js": NODE["t.js"],
                        "package/package.json": '{"name": "NAME", "version": "1.0.0"}',
                        "package/index.js": "module.exports = 'done'"}),
    "deno": Job("`deno run` with a package from npm",
                "NPM_CONFIG_REGISTRY=URL/npm/ deno run t.ts",
                {"deno.json": "{}", "t.ts": "import word from 'npm:NAME'; console.log(word)"}),
    "node-server": Job("a Node dev server, started and called", "node s.js", {
        "s.js": SERVER % "fetch(url).then(r => r.text()).then(console.log).then(process.exit)"}),
    "pip": Job("`python3 -m venv`, `pip install` and a test",
               "/usr/bin/python3 -m venv v && v/bin/pip install --disable-pip-version-check "
               "-i URL/python -r requirements.txt && v/bin/python t.py", PYTHON),
    "uv": Job("`uv venv`, `uv pip install` and a test", f"{UV} && .venv/bin/python t.py", PYTHON,
              offline=f"{UV} --offline && .venv/bin/python t.py", hidden_home=True),
    "poetry": Job("`poetry install` and a test",
                  "PATH=/usr/bin; poetry install -n --no-root && poetry run python t.py", POETRY),
    "jupyter": Job("a Jupyter notebook, run by its kernel",
                   "PATH=/usr/bin; jupyter-execute a.ipynb && cat word", {"a.ipynb": NOTEBOOK}),
    "python-pool": Job("Python's `multiprocessing`, with a manager", "/usr/bin/python3 t.py", {
        "t.py": "import multiprocessing as m\n"
                "print(*m.Pool(1).map(str, m.Manager().list(['done'])))"}),
    "cargo": Job("`cargo test` with a dependency", "cargo test -q -- --nocapture", RUST,
                 offline="cargo test -q --offline -- --nocapture", hidden_home=True),
    "go": Job("`go run` with a dependency", f"GOPROXY=URL/go {GO_RUN}", GO,
              offline=f"GOPROXY=off {GO_RUN}", hidden_home=True),
    "java": Job("Java with a temp file and a server socket", "java A.java", {"A.java": JAVA}),
    "maven": Job("`mvn validate`, which fetches a parent POM", "mvn -q -B validate && echo done",
                 MAVEN, offline="mvn -q -B -o validate && echo done"),
    "gradle": Job("`gradle jar` with a dependency", "gradle -q --no-daemon jar && echo done",
                  GRADLE, offline="gradle -q --no-daemon --offline jar && echo done"),
    "dotnet": Job("`dotnet build` with a package, and a run", DOTNET_RUN, DOTNET,
                  offline=DOTNET_RUN),
    "ruby": Job("`gem install --user-install`, and `bundle exec`",
                "(cd gem && gem build -q a.gemspec && gem install -N -l --user-install *.gem) && "
                + BUNDLE, RUBY, offline=BUNDLE, hidden_home=True),
    "php": Job("`composer install` and a test", COMPOSER, PHP,
               offline=f"COMPOSER_DISABLE_NETWORK=1 {COMPOSER}", hidden_home=True),
    "ccache": Job("`make` with ccache", "make -s && ./app", C, hidden_home=True,
                  offline="make -s && ccache --print-stats | grep -q 'cache_hit.[1-9]' && ./app"),
    "cmake": Job("`cmake`, a build and `ctest`",
                 "cmake -B b && cmake --build b && ctest --test-dir b && b/app", CMAKE),
    "browser": Job("headless Chromium, against its own server", "node s.js",
                   {"s.js": SERVER % BROWSE}, is_browser=True),
    "playwright": Job("a Playwright test with a screenshot",
                      "NODE_PATH=~/.asdf/installs/playwright/node_modules node s.js",
                      {"s.js": SERVER % PLAYWRIGHT}, is_browser=True),
    "sqlite": Job("SQLite in a test, with a write-ahead log", "/usr/bin/python3 t.py",
                  {"t.py": SQLITE}),
    "redis": Job("Redis in a test",
                 "redis-server --port 0 --unixsocket $TMPDIR/r --save '' >log & "
                 "until test -S $TMPDIR/r; do kill -0 $! || exit; sleep 0.1; done; "
                 "redis-cli -s $TMPDIR/r echo done; redis-cli -s $TMPDIR/r shutdown; wait"),
    "tmux": Job("a command in a tmux session",
                "export SHELL=/bin/sh; "
                "tmux new -d 'echo done >word; tmux wait -S ran; cat' && tmux wait ran && "
                "tmux kill-server && cat word"),
    "git": Job("`git init`, `commit` and `push -u`",
               "git init -qb main && git add . && git commit -qm m && git remote add o GIT && "
               "git push -qu o main && git config branch.main.remote && echo done", {"f": ""}),
    "git-rebase": Job("`git worktree add` and `rebase`",
                      "git init -qb main && git add f && git commit -qm f && "
                      "git worktree add -q w && git add g && git commit -qm g && cd w && "
                      "touch h && git add h && git commit -qm h && git rebase -q main && cat g",
                      {"f": "", "g": "done\n"}),
    "tmp": Job("a script that writes in `/tmp`",
               "echo done >/tmp/x$$ && cat /tmp/x$$ && rm /tmp/x$$"),
}
