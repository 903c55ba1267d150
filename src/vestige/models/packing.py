"""Dataclasses of tensors to bundles and back, guided by their annotations and free of pickle."""

from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import torch
from torch import Tensor

from vestige.core.bundle import Bundle
from vestige.core.record import Record
from vestige.core.windows import Array

Packed = TypeVar("Packed")


def pack(root: object) -> Bundle:
    """Fields may be tensors, dataclasses, records, tuples, dicts with text keys and scalars."""
    arrays: dict[str, Array] = {}

    def walk(value: Any) -> Any:
        if isinstance(value, Tensor):
            arrays[name := str(len(arrays))] = value.detach().cpu().numpy()
            return name
        if isinstance(value, Record):
            return value.model_dump(mode="json")
        if is_dataclass(value):
            return {field.name: walk(getattr(value, field.name)) for field in fields(value)}
        if isinstance(value, dict):
            return {key: walk(value[key]) for key in sorted(value)}
        return [walk(item) for item in value] if isinstance(value, tuple) else value

    return Bundle(arrays, {"root": walk(root)})


def unpack(kind: type[Packed], bundle: Bundle) -> Packed:
    def walk(hint: Any, value: Any) -> Any:
        origin, inner = get_origin(hint), get_args(hint)
        if value is None:
            return None
        if origin is UnionType:  # only `X | None`
            return walk(inner[0], value)
        if origin is tuple:
            return tuple(walk(inner[0], item) for item in value)
        if origin is dict:
            return {key: walk(inner[1], item) for key, item in value.items()}
        if hint is Tensor:
            return torch.from_numpy(bundle.arrays[value])
        if origin is None and issubclass(hint, Record):
            return hint.model_validate(value)
        if isinstance(hint, type) and is_dataclass(hint):
            hints = get_type_hints(hint)
            return hint(**{name: walk(hints[name], item) for name, item in value.items()})
        return value

    unpacked: Packed = walk(kind, bundle.facts["root"])
    return unpacked
