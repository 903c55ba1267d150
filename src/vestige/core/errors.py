"""Errors meant for users. A message names the cause and the remedy, and never a reading."""


class VestigeError(Exception):
    """Printed by the command as one message, without a traceback."""


class InputError(VestigeError):
    """A file, an option or a setting cannot be used as it is."""


class StoreError(VestigeError):
    """The store is missing or damaged, or refuses the change."""


class MissingObjectError(StoreError):
    """The store has no object under a key."""


class ServiceError(VestigeError):
    """S3, MLflow or Kubeflow failed. Nothing is lost: run the same command once it is back."""
