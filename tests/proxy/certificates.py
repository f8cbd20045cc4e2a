"""Certificates for mock servers. Each is its own authority."""

import ssl
import subprocess

from harness import need


class Certificate:
    def __init__(self, folder, *names):
        """A name is as subjectAltName has it: "DNS:a.test" or "IP:127.0.0.1"."""
        need("openssl")
        self.path, self.key = folder / "certificate.pem", folder / "key.pem"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-days", "2", "-subj", "/CN=mock",
                        "-addext", "subjectAltName=" + ",".join(names), "-keyout", self.key,
                        # Rust's clients refuse a server whose certificate may sign others.
                        "-addext", "basicConstraints=critical,CA:FALSE",
                        "-out", self.path], check=True, capture_output=True)
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(self.path, self.key)

    def around(self, handler):
        """The same handler of a Server, behind TLS."""
        def handle(peer):
            with self.context.wrap_socket(peer, server_side=True) as secured:
                return handler(secured)
        return handle
