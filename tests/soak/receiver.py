"""A webhook receiver, which notes when each notice came."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

from judge import Notice
from oracle import Key


class Receiver(HTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.notices: list[Notice] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: Receiver

    def do_POST(self) -> None:
        length = int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        if len(body) < length:  # The sender was killed.
            return
        now = time.monotonic()
        message = json.loads(body)
        self.server.notices += [
            Notice(now, message["id"], Key.of(one), one["status"], one["level"], one["message"])
            for one in message["alerts"]
        ]
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass
