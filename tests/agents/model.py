"""A model on loopback that makes the one tool call that a test has planned."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import wait_until


def text_of(message):
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(part.get("text", "") for part in content)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, body, kind):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        """Doubles as the web site that commands ask to reach."""
        self.server.visits.append(self.path)
        self.send("a page of the site", "text/plain")

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/tui":
            return self.send(json.dumps(self.server.on_tui(request)), "application/json")
        delta, reason = self.server.reply(request)
        choices = [{"index": 0, "delta": delta}, {"index": 0, "delta": {}, "finish_reason": reason}]
        events = [json.dumps({"id": "reply", "choices": [choice]}) for choice in choices]
        self.send("".join(f"data: {data}\n\n" for data in [*events, "[DONE]"]), "text/event-stream")


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.plans, self.results, self.visits = {}, {}, []
        self.on_tui = None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def plan(self, tool, arguments):
        """Returns the prompt that brings the call about."""
        prompt = f"call{len(self.plans)}x"
        self.plans[prompt] = {"name": tool, "arguments": json.dumps(arguments)}
        return prompt

    def result(self, prompt):
        """What the host told the model of that call."""
        wait_until(lambda: prompt in self.results, f"the result of {self.plans[prompt]}")
        return self.results[prompt]

    def reply(self, request):
        last = request["messages"][-1]
        if last["role"] == "tool":
            self.results[last["tool_call_id"]] = text_of(last)
            return {"role": "assistant", "content": f"finished {last['tool_call_id']}"}, "stop"
        prompt = re.search(r"call\d+x", text_of(last))
        if not prompt or not request.get("tools"):
            return {"role": "assistant", "content": "nothing to do"}, "stop"
        call = {"index": 0, "id": prompt[0], "type": "function", "function": self.plans[prompt[0]]}
        return {"role": "assistant", "tool_calls": [call]}, "tool_calls"
