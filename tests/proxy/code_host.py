"""Mock hosts that want a login, all behind one TLS port: GitHub, and a registry of packages."""

import http.server
import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from proxy.peers import basic

TOKEN = "ghp_" + "R3alT0ken9" * 3 + "zzzzzz"
PASSWORD = "pa55-W0rd&of/the-user"
LOGINS = {f"token {TOKEN}", f"Bearer {TOKEN}", TOKEN, basic("x-access-token", TOKEN),
          basic("me", PASSWORD)}
HOSTS = ["github.com", "api.github.com", "packages.test", "other.test"]
PULL = {"id": "PR_1", "number": 7, "url": "https://github.com/me/app/pull/7"}
REPOSITORY = {"id": "R_1", "name": "app", "owner": {"login": "me"}, "viewerPermission": "WRITE",
              "defaultBranchRef": {"name": "main"}, "pullRequests": {"nodes": []}}


class Seen(NamedTuple):
    host: str
    method: str
    path: str
    logged_in: bool
    body: bytes


class Handler(http.server.BaseHTTPRequestHandler):
    """`server` has `folder`, with a folder for each host, and the list `seen`."""

    protocol_version = "HTTP/1.1"

    def log_message(self, *_: object) -> None:
        pass

    def body(self) -> bytes:
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        data = b""
        while size := int(self.rfile.readline(), 16):
            data += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return data

    def reply(self, status: int, data: bytes = b"", **fields: str) -> None:
        self.send_response(status)
        for name, value in {"Content_Length": str(len(data)), **fields}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else data)

    def serve(self) -> None:
        host, (path, _, query) = self.headers["Host"], self.path.partition("?")
        login = self.headers["Authorization"] or self.headers["Private-Token"]
        seen = Seen(host, self.command, path, login in LOGINS, self.body())
        self.server.seen.append(seen)
        if not seen.logged_in and (login or "/public" not in path):
            self.reply(401, WWW_Authenticate='Basic realm="mock"')
        elif host == "github.com":
            self.git(seen, query)
        elif host == "api.github.com":
            self.reply(200, json.dumps(self.api(seen)).encode(), Content_Type="application/json")
        else:
            self.file(self.server.folder / host / path[1:].replace("%2f", "/"))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def file(self, path: Path) -> None:
        kind = "text/html" if path.is_dir() else "application/json"
        path = path / "index.html" if path.is_dir() else path
        self.reply(*((200, path.read_bytes()) if path.exists() else (404,)), Content_Type=kind)

    def git(self, seen: Seen, query: str) -> None:
        head, _, data = subprocess.run(
            ["git", "-c", "safe.directory=*", "http-backend"], input=seen.body,
            stdout=subprocess.PIPE, env={
                "PATH": os.defpath, "GIT_PROJECT_ROOT": self.server.folder / seen.host,
                "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "me", "PATH_INFO": seen.path,
                "REQUEST_METHOD": seen.method, "QUERY_STRING": query,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
                "GIT_PROTOCOL": self.headers.get("Git-Protocol", "")}).stdout.partition(b"\r\n\r\n")
        fields = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.reply(int(fields.pop("Status", "200")[:3]), data, **fields)

    def api(self, seen: Seen) -> object:
        if seen.path != "/graphql":
            return {"login": "me", "echo": self.headers["Authorization"]}
        query = json.loads(seen.body)["query"]
        repository = REPOSITORY
        if b'"other"' in seen.body:
            repository = {**REPOSITORY, "id": "R_2", "name": "other"}
        if "createPullRequest" in query:
            return {"data": {"createPullRequest": {"pullRequest": PULL}}}
        if "nameWithOwner}" in query and query.startswith("{node("):
            name = {"R_1": "Me/App", "R_2": "me/other"}.get(query.split('"')[1])
            return {"data": {"node": name and {"nameWithOwner": name}}}
        if "repo_000" in query:
            return {"data": {"viewer": {"login": "me"}, "repo_000": REPOSITORY}}
        if "PullRequestByNumber" in query:
            return {"data": {"repository": {"pullRequest": {**PULL, "title": "A title"}}}}
        if "UserCurrent" in query:
            return {"data": {"viewer": {"login": "me"}}}
        return {"data": {"repository": repository} if "repository(" in query else {}}
