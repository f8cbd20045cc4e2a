"""A build that has no TLS must not run a policy whose key it cannot protect."""

import json

from harness import network

KEY = "sk-mock-0123456789-abcdefghij"
ENTRY = {"variable": "API_KEY", "upstream": "https://api.test", "urlVariable": "API_URL"}


def test_a_key_is_refused_and_doctor_says_so(box, programs):
    has_tls = box.cli("doctor").json["tls"]
    program = programs["tests/proxy/landstrip-without-tls"] if has_tls else box.landstrip
    assert box.bare(program, "doctor").json["tls"] is False
    policy = box.write("policy.json", json.dumps(network(credentials=[ENTRY])))
    command = [program, "run", "-p", policy, "--proxy", "--", "echo", "ran"]
    refused = box.bare(*command, env={"API_KEY": KEY})
    assert refused.status and refused.stdout == "" and KEY not in refused.stderr
    assert "cannot protect API_KEY: this build has no TLS" in refused.stderr
    assert box.bare(*command).ok().stdout == "ran\n"
