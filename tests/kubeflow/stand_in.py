"""A stand-in for KFP's API server, of which no package exists. The client is the real one.

It keeps experiments and runs, and starts no pod.
"""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from scripts.server import LOOPBACK


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        query = dict(parse_qsl(urlsplit(self.path).query))
        (wanted,) = json.loads(query["filter"])["predicates"]

        def listed(kind, kept):
            return {kind: [each for each in kept if each[wanted["key"]] == wanted["stringValue"]]}

        self.answer(listed)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))

        def created(kind, kept):
            kept.append({**body, f"{kind[:-1]}_id": f"{kind}-{len(kept)}", "state": "PENDING"})
            return kept[-1]

        self.answer(created)

    def answer(self, work):
        kind = urlsplit(self.path).path.removeprefix("/apis/v2beta1/")
        self.server.tokens.add(self.headers["Authorization"])
        status, text = self.server.faults.get(kind) or (
            200,
            json.dumps(work(kind, getattr(self.server, kind))),
        )
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextmanager
def stand_in():
    """`faults` maps "runs" or "experiments" to the status and text that are answered instead."""
    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        server.url = f"http://{LOOPBACK}:{server.server_port}"
        server.experiments, server.runs, server.tokens, server.faults = [], [], set(), {}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
