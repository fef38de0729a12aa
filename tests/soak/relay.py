"""The wire to one sshd, which can cut and slow what the server sends."""

import contextlib
import random
import socket
import threading
import time

# The largest piece, and the pause after each.
PACES = {"trickle": (64, 0.005), "crawl": (8, 0.25)}
# Too few for a reply on a kept connection, and for a login and a reply on a new one.
MOST_BYTES_BEFORE_CUT = {True: 150, False: 2000}


class Relay:
    def __init__(self, server_port: int, seed: str) -> None:
        self.fault = ""
        self._server_port = server_port
        self._random = random.Random(seed)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while True:
            client, _ = self._listener.accept()
            threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, socket.socket() as server:
            if server.connect_ex(("127.0.0.1", self._server_port)) != 0:
                return
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            requests = threading.Thread(target=pass_on, args=[client, server], daemon=True)
            requests.start()
            with contextlib.suppress(OSError):
                self._pass_replies(server, client)
            hang_up(client, server)
            requests.join()

    def _pass_replies(self, server: socket.socket, client: socket.socket) -> None:
        is_kept = self.fault != "cut-wire"
        until_cut = self._random.randint(1, MOST_BYTES_BEFORE_CUT[is_kept])
        waiting = b""
        while waiting := waiting or server.recv(65536):
            fault = self.fault
            largest, pause = PACES.get(fault, (0, 0))
            size = self._random.randint(1, largest) if largest else len(waiting)
            if fault == "cut-wire":
                if until_cut <= size:
                    return client.sendall(waiting[:until_cut])
                until_cut -= size
            elif not is_kept:
                is_kept, until_cut = True, self._random.randint(1, MOST_BYTES_BEFORE_CUT[True])
            client.sendall(waiting[:size])
            waiting = waiting[size:]
            time.sleep(pause)


def pass_on(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    hang_up(source, sink)


def hang_up(*ends: socket.socket) -> None:
    for end in ends:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
