"""A model that speaks Anthropic's and OpenAI's protocols. It runs one command, and then is done."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LAST_WORDS = "the turn is over"
USAGE = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}


def anthropic(request, command):
    tool = next((t["name"] for t in request.get("tools", []) if t["name"].lower() == "bash"), None)
    if tool and '"tool_result"' not in json.dumps(request["messages"]):
        block = {"type": "tool_use", "id": "call_1", "name": tool, "input": {}}
        delta = {"type": "input_json_delta",
                 "partial_json": json.dumps({"command": command, "description": "a test"})}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_WORDS}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": request["model"],
               "content": [], "usage": USAGE}
    reason = "end_turn" if block["type"] == "text" else "tool_use"
    return [{"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": USAGE},
            {"type": "message_stop"}]


def openai(request, command):
    if '"function_call_output"' in json.dumps(request["input"]):
        item = {"type": "message", "role": "assistant", "id": "msg_1",
                "content": [{"type": "output_text", "text": LAST_WORDS}]}
    else:
        item = {"type": "function_call", "call_id": "call_1", "name": "exec_command",
                "arguments": json.dumps({"cmd": command, "login": False})}
    return [{"type": "response.created", "response": {"id": "resp_1"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "resp_1", "usage": USAGE}}]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_GET(self):
        """Codex tries a WebSocket first, and this status sends it on to plain requests."""
        self.send_error(426)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.keys.add(self.headers["x-api-key"] or self.headers["Authorization"].split()[-1])
        events = (anthropic if "messages" in request else openai)(request, self.server.command)
        body = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Vendor(ThreadingHTTPServer):
    def __init__(self, listener, command):
        super().__init__(None, Handler, bind_and_activate=False)
        self.socket.close()
        self.socket, self.command, self.keys = listener, command, set()
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        self.port = listener.getsockname()[1]
        threading.Thread(target=self.serve_forever, daemon=True).start()
