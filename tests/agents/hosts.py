"""The real Pi and the real OpenCode in a scratch home, with the packed extensions installed."""

import json
import os
import queue
import re
import shutil
import subprocess
import tempfile
import threading
import urllib.parse
import urllib.request
from pathlib import Path

from harness import SOURCE, TIMEOUT, wait_until

HERE = Path(__file__).parent


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


class Host:
    """One home folder. Tests share it, and each gets a project of its own."""

    def __init__(self, root, installed, model, env=None):
        self.home, self.installed, self.model = root / "home", installed, model
        self.home.mkdir(parents=True)
        self.env = {"HOME": str(self.home), "PATH": os.environ["PATH"], "SHELL": "/bin/bash",
                    "LANG": "C.UTF-8", "npm_config_offline": "true",
                    "npm_config_registry": model.url, "SERVICE_API_KEY": "hunter2", **self.ENV,
                    **(env or {})}
        self.project = None

    def new_project(self):
        self.project = Path(tempfile.mkdtemp(prefix="p", dir=self.home))
        self.outside = Path(tempfile.mkdtemp(prefix="o", dir=self.home))
        self.project_config = self.project / self.FOLDER / "sandbox.json"
        self.global_config.unlink(missing_ok=True)
        subprocess.run(["git", "init", "-q", self.project], env=self.env, check=True)

    def run(self, *arguments, env=None, prompt=""):
        return subprocess.run([*self.program, *arguments], input=prompt, capture_output=True,
                              cwd=self.project or self.home, env={**self.env, **(env or {})},
                              text=True, timeout=TIMEOUT)

    def headless(self, tool, arguments, *flags, env=None):
        """Makes one call with nobody to ask. Returns its result and the host's stderr."""
        prompt = self.model.plan(tool, arguments)
        done = self.run(*self.HEADLESS, *flags, env=env, prompt=prompt)
        assert prompt in self.model.results, done
        return self.model.results[prompt], done.stderr


class Session:
    """A running agent, and a user who gives the planned answers."""

    def __init__(self, host):
        self.host, self.model = host, host.model
        self.project, self.outside = host.project, host.outside
        self.answers, self.dialogs, self.notices, self.badge = [], [], [], None

    def choose(self, text, choices):
        """An answer is part of a label, None for Escape, or a function that returns either."""
        self.dialogs.append({"text": text, "choices": choices})
        answer = self.answers.pop(0) if self.answers else None
        answer = answer() if callable(answer) else answer
        if answer is None or choices is None:
            return answer
        return next((label for label in choices if answer in label), None)

    def converse(self, action, answers):
        self.answers, self.dialogs = list(answers), []
        result = action()
        assert len(self.dialogs) == len(answers), (self.dialogs, result)
        return result

    def call(self, tool, *answers, **arguments):
        """Fails unless there is exactly one dialog for each answer."""
        prompt = self.model.plan(*self.host.spell(tool, arguments))

        def make_call():
            self.prompt(prompt, tool)
            return self.model.result(prompt)
        return self.converse(make_call, answers)

    def bash(self, command, *answers, **arguments):
        return self.call("bash", *answers, command=command, **arguments)

    def typed(self, command, *answers, **how):
        return self.converse(lambda: self.type_command(command, **how), answers)

    def expect_badge(self, text):
        wait_until(lambda: self.badge == f"sandbox: {text}", f"the badge {text}")


class Pi(Host):
    FOLDER = ".pi"
    ENV = {"PI_OFFLINE": "1"}
    TUI = ["--no-session", "--model", "mock/m"]
    HEADLESS = [*TUI, "-p"]
    APPROVE_ALL = "--approve"
    program = [SOURCE / "integrations/node_modules/.bin/pi"]

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.folder = self.home / ".pi/agent"
        self.global_config = self.folder / "sandbox.json"
        self.settings = self.folder / "settings.json"
        self.secret = write(self.folder / "models.json", {"providers": {"mock": {
            "baseUrl": f"{self.model.url}/v1", "api": "openai-completions", "apiKey": "x",
            "models": [{"id": "m"}]}}})
        self.package = self.installed / "node_modules/pi-landstrip"
        self.run("install", self.package).check_returncode()
        (self.folder / "bin").mkdir(exist_ok=True)
        (self.folder / "bin/fd").symlink_to(shutil.which("fdfind") or shutil.which("fd"))

    def spell(self, tool, arguments):
        if tool == "edit":
            edit = {"oldText": arguments["old"], "newText": arguments["new"]}
            return tool, {"path": arguments["path"], "edits": [edit]}
        return {"glob": "find"}.get(tool, tool), arguments

    def pretend_architecture(self, name):
        script = write(self.outside / "arch.cjs",
                       f"Object.defineProperty(process, 'arch', {{value: '{name}'}})")
        return {"NODE_OPTIONS": f"--require {script}"}

    def start(self, *flags):
        return PiSession(self, flags)

    def close(self):
        pass


class PiSession(Session):
    TOOLS = "bash,read,write,edit,grep,find,ls,sandbox_retry"

    def __init__(self, host, flags):
        super().__init__(host)
        self.events = queue.Queue()
        self.process = subprocess.Popen(
            [*host.program, *host.TUI, "--mode", "rpc", "--tools", self.TOOLS, *flags], text=True,
            cwd=self.project, env=host.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        threading.Thread(target=self.listen, daemon=True).start()

    def send(self, **message):
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def listen(self):
        for line in self.process.stdout:
            event = json.loads(line)
            method = event.get("method")
            if method in ("select", "input"):
                value = self.choose(event["title"], event.get("options"))
                answer = {"cancelled": True} if value is None else {"value": value}
                self.send(type="extension_ui_response", id=event["id"], **answer)
            elif method == "notify":
                self.notices.append(event["message"])
            elif method == "setStatus":
                self.badge = event.get("statusText")
            else:
                self.events.put(event)

    def request(self, until, **message):
        self.send(**message)
        while (event := self.events.get(timeout=TIMEOUT))["type"] != until:
            pass
        return event

    def prompt(self, text, _tool):
        self.request("agent_settled", type="prompt", message=text)

    def type_command(self, command, hidden=False):
        response = self.request("response", type="bash", command=command, excludeFromContext=hidden)
        return response["data"]["output"] if response["success"] else response["error"]

    def menu(self, *answers):
        self.converse(lambda: self.request("response", type="prompt", message="/sandbox"), answers)

    def close(self):
        self.process.stdin.close()
        try:
            assert self.process.wait(TIMEOUT) == 0
        finally:
            self.process.kill()


class OpenCode(Host):
    FOLDER = ".opencode"
    ENV = {f"OPENCODE_DISABLE_{name}": "1"
           for name in ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")}
    TUI = []
    HEADLESS = ["run"]
    APPROVE_ALL = "--auto"
    program = [os.environ.get("LANDSTRIP_OPENCODE")]

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.folder = self.home / ".config/opencode"
        self.global_config = self.folder / "sandbox.json"
        self.skip_downloads(self.folder)
        self.settings = write(self.folder / "opencode.json", {
            "autoupdate": False, "share": "disabled", "lsp": False, "formatter": False,
            "snapshot": False, "enabled_providers": ["mock"], "model": "mock/m",
            "small_model": "mock/m", "permission": {"read": "allow"},
            "provider": {"mock": {
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "x"},
                "models": {"m": {"tool_call": True}, "gpt-5-mock": {"tool_call": True}}}}})
        write(self.folder / "tui.json", {"plugin": [str(HERE / "attention-log.js")],
                                         "attention": {"enabled": True, "sound": False}})
        self.secret = write(self.home / ".local/share/opencode/auth.json", {})
        self.package = self.installed / "node_modules/opencode-landstrip"
        self.run("plugin", "--global", self.package).check_returncode()
        self.server = self.url = None

    @staticmethod
    def skip_downloads(folder):
        """OpenCode installs its plugin types into each configuration folder that lacks them."""
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        write(folder / "package-lock.json", lock)
        (folder / "node_modules").mkdir()

    def new_project(self):
        super().new_project()
        self.skip_downloads(self.project / self.FOLDER)

    def spell(self, tool, arguments):
        names = {"old": "oldString", "new": "newString"}
        if tool not in ("grep", "glob"):
            names["path"] = "filePath"
        arguments = {names.get(name, name): value for name, value in arguments.items()}
        return {"ls": "read"}.get(tool, tool), arguments

    def pretend_architecture(self, name):
        """Every plugin is imported before any is started."""
        script = write(self.outside / "arch.js",
                       f"Object.defineProperty(process, 'arch', {{value: '{name}'}});"
                       "export default async () => ({});")
        return {"OPENCODE_CONFIG_CONTENT": json.dumps({"plugin": [str(script)]})}

    def start(self):
        """One server holds an instance, with its own plugins, for each project."""
        if not self.server:
            stand_in = [str(HERE / "stand-in-tui.js"), {"url": f"{self.model.url}/tui"}]
            self.server = subprocess.Popen(
                [*self.program, "serve", "--hostname", "127.0.0.1", "--port", "0"], cwd=self.home,
                env={**self.env, "OPENCODE_CONFIG_CONTENT": json.dumps({"plugin": [stand_in]})},
                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
            found = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in self.server.stdout)
            self.url = next(filter(None, found))[0]
        return OpenCodeSession(self)

    def close(self):
        if self.server:
            self.server.kill()
            self.server.wait()


class OpenCodeSession(Session):
    OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def __init__(self, host):
        super().__init__(host)
        self.model.on_tui = self.receive
        self.id = self.post("/session", {})["id"]

    def post(self, path, body):
        url = f"{self.host.url}{path}?{urllib.parse.urlencode({'directory': self.project})}"
        request = urllib.request.Request(url, json.dumps(body).encode(),
                                         {"Content-Type": "application/json"})
        with self.OPENER.open(request, timeout=TIMEOUT) as response:
            return json.load(response)

    def receive(self, message):
        if message["type"] == "select":
            question = message["question"]
            text = "\n".join([question["title"], *question["lines"]])
            return self.choose(text, question["choices"])
        if message["type"] == "notify":
            self.notices.append(message["message"])
        if message["type"] == "badge":
            self.badge = message["text"]
        return None

    def prompt(self, text, tool):
        model = {"providerID": "mock", "modelID": "gpt-5-mock" if tool == "apply_patch" else "m"}
        parts = [{"type": "text", "text": text}]
        self.post(f"/session/{self.id}/message", {"model": model, "parts": parts})

    def type_command(self, command):
        reply = self.post(f"/session/{self.id}/shell", {"agent": "build", "command": command})
        return reply["parts"][0]["state"]["output"]

    def close(self):
        self.post("/instance/dispose", {})
