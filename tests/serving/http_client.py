"""The real server in a thread, and a client for it."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from threading import Thread

import pandas as pd
import uvicorn

from vestige.api import Vestige
from vestige.serving.app import build_app
from vestige.serving.champion import Champion
from vestige.serving.listening import LOOPBACK, listen

MOST_BYTES = 200_000


@dataclass
class Client:
    port: int

    def send(self, method, path, body=None, **headers) -> tuple[int, dict]:
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        with closing(HTTPConnection(LOOPBACK, self.port, timeout=120)) as connection:
            connection.request(method, path, body, headers)
            reply = connection.getresponse()
            return reply.status, json.load(reply)

    def health(self) -> tuple[int, dict]:
        return self.send("GET", "/health")

    def post(self, body, query="", kind="application/json", **headers) -> tuple[int, dict]:
        if isinstance(body, pd.DataFrame):
            body, kind = body.to_csv(index=False), "text/csv"
        return self.send("POST", f"/predict?{query}", body, content_type=kind, **headers)

    def table(self, body, query="") -> pd.DataFrame:
        status, answer = self.post(body, query)
        assert status == 200, answer
        return pd.DataFrame(answer["predictions"])


@contextmanager
def serving(store: str, token: str | None = None) -> Iterator[Client]:
    app = build_app(Champion(Vestige(store)), token, MOST_BYTES)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))
    with listen(LOOPBACK, 0) as listener:
        thread = Thread(target=server.run, args=([listener],))
        client = Client(listener.getsockname()[1])
        thread.start()
        try:
            yield client
        finally:
            server.should_exit = True
            thread.join()
