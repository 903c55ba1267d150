"""The commands that start a server."""

import os
from typing import Annotated

from cyclopts import Parameter, validators

from vestige.api import Vestige
from vestige.cli.display import say
from vestige.cli.options import DEFAULT_STORE, Address
from vestige.core.errors import InputError
from vestige.serving.listening import LOOPBACK, listen, url_of

Port = Annotated[
    int, Parameter(validator=validators.Number(gte=0, lte=65535), help="0 takes any free one.")
]


def serve(
    *,
    host: str = LOOPBACK,
    port: Port = 8080,
    max_mb: Annotated[float, Parameter(validator=validators.Number(gt=0, lte=1000))] = 8,
    store: Address = DEFAULT_STORE,
) -> None:
    """Serve the champion over HTTP, and follow each promotion and forget.

    Parameters
    ----------
    host
        Any address but loopback needs a token in VESTIGE_TOKEN.
    max_mb
        The largest body of a request, in megabytes.
    """
    from vestige.serving.server import run

    token = os.environ.get("VESTIGE_TOKEN", "").strip() or None
    run(Vestige(store), host, port, token, round(max_mb * 1e6), say)


def ui(*, port: Port = 5000, store: Address = DEFAULT_STORE) -> None:
    """Bring MLflow up to date, and show the store's runs and models in its pages."""
    from vestige.serving.ui import become_mlflow, experiment_of
    from vestige.tracking.backends import Embedded
    from vestige.tracking.mirror import backend_of
    from vestige.tracking.pages import runs_page

    vestige = Vestige(store)
    vestige.mirror()
    if (backend := backend_of(vestige.store)) is None:
        raise InputError("A store on S3 embeds no MLflow. Name a server in MLFLOW_TRACKING_URI.")
    page = runs_page(experiment_of(vestige.store, backend))
    if not isinstance(backend, Embedded):
        say(f"This store's runs are at {backend.address}/{page}")
        return
    with listen(LOOPBACK, port) as listener:
        url, port = url_of(listener), listener.getsockname()[1]
    say(f"MLflow starts in a few seconds at {url}/{page}")
    become_mlflow(backend, port)
