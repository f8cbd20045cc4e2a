"""Anthropic's, OpenAI's and Google's servers in one. The model runs the command of each prompt."""

import base64
import json
import re
import socket
import ssl
import sys
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Optional

Json = dict[str, Any]
# Codex's own look at this host asks nothing, and a command's must.
SITE = "raw.githubusercontent.com"
USAGE = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
ACCOUNT = {"chatgpt_account_id": "account", "chatgpt_plan_type": "plus", "chatgpt_user_id": "user"}


def token(name: str, seconds: int) -> str:
    """A JWT that is good for that long."""
    claims = {"sub": name, "exp": int(time.time()) + seconds, "email": "a@b.test",
              "https://api.openai.com/auth": ACCOUNT}
    parts = [json.dumps(part).encode() for part in ({"alg": "none"}, claims, name)]
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


def anthropic(request: Json, command: Optional[str], words: str) -> list[Json]:
    if command:
        tool = next(t["name"] for t in request["tools"] if t["name"].lower() == "bash")
        block = {"type": "tool_use", "id": words, "name": tool, "input": {}}
        delta = {"type": "input_json_delta",
                 "partial_json": json.dumps({"command": command, "description": "a test"})}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": words}
    message = {"id": f"msg_{time.time_ns()}", "type": "message", "role": "assistant",
               "model": request["model"], "content": [], "usage": USAGE}
    reason = "tool_use" if command else "end_turn"
    return [{"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": USAGE},
            {"type": "message_stop"}]


def openai(request: Json, command: Optional[str], words: str) -> list[Json]:
    name, deltas = f"item_{time.time_ns()}", []
    if not command:
        item = {"type": "message", "role": "assistant",
                "content": [{"type": "output_text", "text": words}]}
        deltas = [{"type": "response.output_text.delta", "item_id": name, "delta": words}]
    elif any(tool.get("name") == "bash" for tool in request["tools"]):
        item = {"type": "function_call", "call_id": words, "name": "bash",
                "arguments": json.dumps({"command": command, "description": "a test"})}
    else:
        item = {"type": "function_call", "call_id": words, "name": "exec_command",
                "arguments": json.dumps({"cmd": command, "yield_time_ms": 30000})}
    whole = {"output_index": 0, "item": {**item, "id": name, "status": "completed"}}
    response = {"id": "resp_1", "created_at": 1, "model": request["model"]}
    return [{"type": "response.created", "response": response},
            {"type": "response.output_item.added", **whole}, *deltas,
            {"type": "response.output_item.done", **whole},
            {"type": "response.completed", "response": {**response, "usage": USAGE}}]


def google(_request: Json, command: Optional[str], words: str) -> list[Json]:
    call = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
    content = {"role": "model", "parts": [call if command else {"text": words}]}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}],
             "usageMetadata": {"promptTokenCount": 1, "totalTokenCount": 2}}]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: "Vendor"

    def log_message(self, form: str, *values: Any) -> None:
        print(self.headers and self.headers["Host"], form % values)

    def send(self, body: str, kind: str = "application/json", status: int = 200) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self) -> None:
        """Codex tries a WebSocket first, and 426 sends it on to plain requests."""
        if self.headers["Host"] == SITE:
            return self.send("a page of the site", "text/plain")
        if self.path.endswith("/accounts/check"):
            return self.send(json.dumps({"accounts": [{
                "id": "account", "workspace_backend_origin": "https://chatgpt.com",
                "account_routing_override": "NO_CONSTRAINT"}]}))
        return self.send("{}", status=426 if self.headers["Upgrade"] else 404)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode(errors="replace")
        if self.path.endswith("/token"):
            return self.renew(body)
        if self.path.endswith("/tokeninfo"):
            return self.send('{"scope": "email", "expires_in": 36000}')
        if ":loadCodeAssist" in self.path:
            return self.send(json.dumps({"currentTier": {"id": "standard-tier"},
                                         "cloudaicompanionProject": "project"}))
        dialect = {"messages": anthropic, "responses": openai, "streamGenerateContent": google}.get(
            re.split("[/:]", self.path.partition("?")[0])[-1])
        if not dialect:
            return self.send("{}", status=404)
        self.server.keys.add(self.headers["x-api-key"] or self.headers["x-goog-api-key"] or
                             self.headers["Authorization"].split()[-1])
        request = json.loads(body)
        # A client may leave it to the server to keep the conversation.
        earlier = self.server.threads.get(request.get("thread", {}).get("previous_message_id"))
        if earlier:
            request = {**earlier, **request, "messages": earlier["messages"] + request["messages"]}
        events = dialect(request, *self.server.next_step(json.dumps(request)))
        if "thread" in request:
            self.server.threads[events[0]["message"]["id"]] = {
                **request, "messages": [*request["messages"], events]}
        if "request" in request:
            events = [{"response": event} for event in events]
        return self.send("".join((f"event: {e['type']}\n" if "type" in e else "") +
                                 f"data: {json.dumps(e)}\n\n" for e in events), "text/event-stream")

    def renew(self, body: str) -> None:
        """A refresh token is good once."""
        if self.server.refresh not in body:
            return self.send('{"error": "invalid_grant"}', status=400)
        self.server.refresh = f"refresh-{time.time_ns()}"
        return self.send(json.dumps({
            "access_token": self.server.access, "id_token": self.server.access,
            "refresh_token": self.server.refresh, "expires_in": 36000, "token_type": "Bearer",
            "scope": "user:inference user:profile"}))


class Vendor(ThreadingHTTPServer):
    def __init__(self, listener: socket.socket, context: ssl.SSLContext):
        super().__init__(("", 0), Handler, bind_and_activate=False)
        self.socket.close()
        self.socket, self.context = listener, context
        self.commands: dict[str, str] = {}
        self.heard: dict[str, str] = {}  # the whole request that brought a command's result
        self.threads: dict[str, Json] = {}
        self.faults: list[str] = []
        self.keys: set[str] = set()
        self.refresh, self.access = "refresh-first", token("renewed", 36000)
        listener.listen()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def finish_request(self, request: Any, client_address: Any) -> None:
        with self.context.wrap_socket(request, server_side=True) as peer:
            super().finish_request(peer, client_address)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """An agent would try again, and hide a fault of the mock."""
        if not isinstance(sys.exc_info()[1], OSError):
            self.faults.append(traceback.format_exc())

    def plan(self, command: str) -> str:
        """Returns the prompt that brings the command about."""
        prompt = f"turn{len(self.commands)}x"
        self.commands[prompt] = command
        return prompt

    def next_step(self, text: str) -> tuple[Optional[str], str]:
        """A command and the call's name, or else none and the model's words."""
        prompt = list(self.commands)[-1] if self.commands else None
        if not prompt or prompt not in text or not re.search(
                '"name": "([Bb]ash|exec_command|run_shell_command)"', text):
            return None, "a title"
        if self.commands[prompt] not in text:
            return self.commands[prompt], f"call_{prompt}"
        self.heard.setdefault(prompt, text)
        return None, f"finished-{prompt}"
