"""The tags by which a store knows its own things in MLflow."""

from vestige.core.record import digest_bytes

STORE = "vestige.store"
SUBJECT = "vestige.subject"
DIGEST = "vestige.digest"
STATUS = "vestige.status"
# These two are MLflow's own.
DESCRIPTION = "mlflow.note.content"
KIND = {"mlflow.experimentKind": "custom_model_development"}


def reached_at(address: str) -> str:
    """Set on an experiment for each address of its server, such as a forwarded port."""
    return f"vestige.address.{digest_bytes(address.encode())[:12]}"
