"""Changes to the settings, from a YAML file and from `NAME=VALUE` options."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from vestige.core.errors import InputError
from vestige.core.settings import merge

LARGEST_FILE = 1 << 20
NOT_SETTINGS = ("store", "simulated_tasks")  # keys of params.yaml that only the DVC stages read
KEEP = "keep"  # in a file, this value leaves a setting as the store has it


def read_changes(params: Path | None = None, assignments: Iterable[str] = ()) -> dict[str, Any]:
    """The file's settings with the assignments on top, nested by section."""
    changes = {} if params is None else _chosen(read_params(params))
    changes = {name: value for name, value in changes.items() if name not in NOT_SETTINGS}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"Write a setting as NAME=VALUE, such as solver.steps=500: {name!r}.")
        # The settings model turns text into each field's own type.
        value: Any = None if text.strip() in {"", "null"} else text.strip()
        for part in reversed(name.strip().replace("-", "_").split(".")):
            value = {part: value}
        changes = merge(changes, value)
    return changes


def read_params(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is larger than {LARGEST_FILE:,} bytes. Is it the right file?")
        loaded = yaml.safe_load(path.read_bytes()) or {}
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(loaded, dict):
        raise InputError(f"{path} must hold settings by section, such as 'solver: {{steps: 500}}'.")
    return loaded


def _chosen(settings: dict[str, Any]) -> dict[str, Any]:
    """Settings lie at most one section deep."""

    def given(values: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in values.items() if value != KEEP}

    return {
        name: given(value) if isinstance(value, dict) else value
        for name, value in given(settings).items()
    }
