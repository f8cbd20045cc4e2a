"""A real agent, wholly confined, completes a turn with a key that none of its commands has."""

import json
import os
import shutil

import pytest

from agents.hosts import Pi
from agents.model import Handler, Model
from harness import PYTHON, SOURCE, network

pytestmark = pytest.mark.heavy

KEY = "sk-mock-0123456789-abcdefghij"


class Guarded(Handler):
    def do_POST(self):
        if self.headers["Authorization"] != f"Bearer {KEY}":
            return self.send_error(401)
        return super().do_POST()


def test_pi_completes_a_turn_and_its_commands_find_no_key(box):
    # Pi takes its provider's URL from a file, which its launcher fills in from the variable.
    models = {"providers": {"mock": {"baseUrl": "@URL@", "api": "openai-completions",
                                     "apiKey": "@KEY@", "models": [{"id": "m"}]}}}
    box.write("models", json.dumps(models))
    box.mkdir("~/.pi/agent")
    shutil.copy(SOURCE / "tests/proxy/search.py", box.work)
    script = 'sed "s|@URL@|$MODEL_URL|; s|@KEY@|$MODEL_KEY|" models >~/.pi/agent/models.json; "$@"'
    with Model() as model:
        model.RequestHandlerClass = Guarded
        prompt = model.plan("bash", {"command": f"{PYTHON} -ISB search.py {KEY[::-1]}; env"})
        policy = network({"filesystem": {"allowWrite": [".", "~"]}}, credentials=[
            {"variable": "MODEL_KEY", "upstream": f"{model.url}/v1", "urlVariable": "MODEL_URL",
             "methods": ["POST"], "paths": ["/v1/chat/completions"]}])
        result = box.run(policy, "sh", "-ec", script, "sh", *Pi.program, *Pi.HEADLESS, input=prompt,
                         options=["--proxy"],
                         env={"MODEL_KEY": KEY, "PATH": os.environ["PATH"], **Pi.ENV})
        model.shutdown()
    assert f"finished {prompt}" in result.ok().stdout
    seen = model.results[prompt]
    assert seen.startswith("found in [] of ") and "MODEL_KEY=sk-" in seen
    assert KEY not in seen + result.stdout + result.stderr
