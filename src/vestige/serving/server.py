"""Runs the HTTP interface until it is stopped."""

import logging
from collections.abc import Callable
from contextlib import suppress

from vestige.api import Vestige
from vestige.core.errors import InputError, ServiceError, VestigeError
from vestige.serving.listening import is_loopback, listen, url_of

log = logging.getLogger(__name__)
SHORTEST_TOKEN = 16


def check_exposure(host: str, token: str | None) -> None:
    remedy = "Set VESTIGE_TOKEN to a secret, such as the output of `openssl rand -hex 32`."
    if token is None and not is_loopback(host):
        raise InputError(f"Other machines could reach {host!r}, so it needs a token. {remedy}")
    if token is not None and (len(token) < SHORTEST_TOKEN or not token.isascii()):
        raise InputError(f"A token needs {SHORTEST_TOKEN} or more ASCII characters. {remedy}")


def run(
    vestige: Vestige,
    host: str,
    port: int,
    token: str | None,
    most_bytes: int,
    announce: Callable[[str], None],
) -> None:
    """A store without a champion, or an S3 server that is down, is waited for."""
    check_exposure(host, token)
    try:
        import uvicorn

        from vestige.serving.app import build_app
        from vestige.serving.champion import Champion
    except ModuleNotFoundError as error:
        raise InputError(f"Serving needs {error.name}. Install Vestige's extra `serve`.") from None
    with suppress(ServiceError):
        vestige.store.state()  # a wrong address is no reason to wait
    with listen(host, port) as listener:
        champion = Champion(vestige)
        try:
            announce(f"Serving version {champion.load()[0]} at {url_of(listener)}")
        except VestigeError as error:
            announce(f"Waiting for a champion at {url_of(listener)}")
            log.warning("Not ready: %s", error)
        app = build_app(champion, token, most_bytes)
        config = uvicorn.Config(app, log_level="warning", access_log=False, server_header=False)
        uvicorn.Server(config).run([listener])
