"""A real agent pushes and opens a pull request, and holds neither the token nor its own key."""

import contextlib
import json
import os
import shutil
from types import SimpleNamespace

import pytest

from agents import users, vendors
from harness import PYTHON, SOURCE, missing, need
from proxy import code_host
from proxy.certificates import Certificate
from proxy.code_host import HOSTS, TOKEN
from proxy.namespace import PUBLIC, Namespace, Resolver
from proxy.peers import Server

pytestmark = pytest.mark.heavy
KEY = "sk-" + "M0delKey" * 5
MODELS = {"api.anthropic.com": vendors.anthropic, "api.openai.com": vendors.openai}
AGENTS = {
    "claude": ("ANTHROPIC_API_KEY", ["-p", "go", "--allowedTools", "Bash"]),
    "codex": ("CODEX_API_KEY", ["exec", "--model", "mock", "go"]),
}
JOB = f"""git switch -qc topic && git commit -qm m --allow-empty && git push -qu origin topic &&
    gh pr create --title title --body body
git push -q https://github.com/me/other.git topic || echo no other repository
gh api -X DELETE repos/me/app >/dev/null || echo no other method
curl -s https://other.test/ || echo no other host
for secret in {TOKEN[::-1]} {KEY[::-1]}; do {PYTHON} -ISB search.py $secret; done
"""


def has_job(request):
    """Whether the model is offered tools, and has not yet used one."""
    return json.loads(request).get("tools") and not any(
        mark in request for mark in (b'"tool_result"', b'"function_call_output"'))


class Handler(code_host.Handler):
    def serve(self):
        model = MODELS.get(self.headers["Host"])
        if not model:
            return super().serve()
        body = self.body()
        if KEY not in (self.headers["x-api-key"], self.headers.get("Authorization", "")[7:]):
            return self.reply(401)
        if self.command != "POST" or not self.path.startswith(("/v1/messages", "/v1/responses")):
            return self.reply(426)  # Codex tries a WebSocket first
        events = model(json.loads(body), "sh job.sh >seen" if has_job(body) else None, "finished")
        text = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)
        return self.reply(200, text.encode(), Content_Type="text/event-stream")

    do_GET = do_HEAD = do_POST = do_DELETE = serve


@pytest.mark.parametrize("name", AGENTS)
def test_the_last_step_of_a_job(box, name):
    need("gh")
    variable, words = AGENTS[name]
    packages = users.AGENTS / "agents/node_modules"
    folders = [*packages.glob("@anthropic-ai/claude-code-linux-*64"), *packages.glob(".bin")]
    if not folders:
        missing("LANDSTRIP_AGENTS")
    box.env["PATH"] = ":".join(map(str, [*folders, os.environ["PATH"]]))
    box.write("~/.claude.json", {"hasCompletedOnboarding": True})
    box.write("~/.gitconfig", "[user]\nname=t\nemail=t@test\n[init]\ndefaultBranch=main\n")
    box.bare("sh", "-ec", """git init -q; git commit -qm first --allow-empty
        for name in app other; do git clone -q --bare . $OUT/github.com/me/$name.git; done
        git remote add origin git@github.com:me/app.git""").ok()
    box.write("job.sh", JOB)
    shutil.copy(SOURCE / "tests/proxy/search.py", box.work)
    certificate = Certificate(box.mkdir("$ROOT/tls"), *(f"DNS:{one}" for one in [*HOSTS, *MODELS]))
    state = SimpleNamespace(folder=box.out, seen=[])
    with contextlib.ExitStack() as stack:
        net = stack.enter_context(contextlib.closing(Namespace(box.mkdir("$ROOT/etc"))))
        stack.callback(Resolver(net).close)
        stack.callback(Server(net, certificate.around(lambda peer: Handler(peer, ("", 0), state)),
                              address=PUBLIC, port=443).close)
        result = box.bare(*net.prefix, box.landstrip, "--profile", "github", "--allow-read",
                          packages, name, *words, timeout=180,
                          env={variable: KEY, "GH_TOKEN": TOKEN, "SSL_CERT_FILE": certificate.path})
    assert "finished" in result.ok().stdout
    lines = box.read("seen").splitlines()
    assert lines[:4] == ["https://github.com/me/app/pull/7", "no other repository",
                         "no other method", "no other host"]
    assert [line.split(" of ")[0] for line in lines[4:]] == ["found in []"] * 2
    assert [path.parts[-4] for path in box.out.glob("*/me/*/refs/heads/topic")] == ["app.git"]
    assert not any(seen.method == "DELETE" or seen.host == "other.test" for seen in state.seen)
