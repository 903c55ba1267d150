"""Where a store's MLflow is: on a server, or embedded in the store's own folder."""

import logging
import os
import re
from functools import cache
from pathlib import Path

from vestige.store.local import LocalBlobs
from vestige.store.store import Store

log = logging.getLogger(__name__)
VARIABLE = "MLFLOW_TRACKING_URI"
CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")


def chosen_server() -> str | None:
    """The server that the environment names, with any credentials."""
    uri = os.environ.get(VARIABLE, "").strip().rstrip("/")
    return uri if uri.lower().startswith(("http://", "https://")) else None


def without_credentials(text: str) -> str:
    return CREDENTIALS.sub("", text)


def folder_of(store: Store) -> Path | None:
    return Path(store.address) if isinstance(store.blobs, LocalBlobs) else None


def explain_no_server(store: Store) -> None:
    """Say where the runs go instead, unless that is what anyone would expect."""
    folder, uri = folder_of(store), os.environ.get(VARIABLE, "").strip()
    if folder is None:
        _warn_once(
            f"{store.address} is not mirrored in MLflow. Name a server in {VARIABLE}, or run "
            "`vestige configure --set tracking.enabled=false`."
        )
    elif uri and Path(uri.removeprefix("sqlite:///")).resolve().parent != folder:
        _warn_once(f"{VARIABLE} names no http(s) server, so {folder} uses its own MLflow.")


@cache
def _warn_once(message: str) -> None:
    log.warning(message)
