"""The lists and pairs of `Reading`, as the names that they stand for."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping

from vestige.core.errors import InputError
from vestige.core.names import sensor_key
from vestige.core.reading import Reading
from vestige.data.decisions import listing
from vestige.data.limits import MAX_COLUMNS, check_size

NUMBERED_RANGE = re.compile(r"(.*?)(\d{1,9})\.\.\1(\d{1,9})")


def expand_names(entries: Iterable[str], known: Collection[str] = ()) -> list[str]:
    """The keys meant by entries such as `a,b` and `s1..s21`. A `known` name is never split."""
    names: list[str] = []
    for entry in map(sensor_key, entries):
        for part in [entry] if entry in known else map(str.strip, entry.split(",")):
            if span := NUMBERED_RANGE.fullmatch(part):
                stem, first, last = span.groups()
                numbers = range(int(first), int(last) + 1)
                check_size(f"'{part}'", len(numbers), MAX_COLUMNS, "columns", "Shorten the range.")
                names += [f"{stem}{number:0{len(first)}}" for number in numbers]
            elif part:
                names.append(part)
    return names


def split_pairs(entries: Iterable[str], key: Callable[[str], str]) -> dict[str, str]:
    """`NAME=VALUE` entries by the key of their name. One entry may hold `a=b,c=d`."""
    parts = (p for e in entries for p in (e.split(",") if e.count("=") > 1 else [e]))
    return {key(name): value.strip() for name, _, value in (p.partition("=") for p in parts)}


def check_names(
    reading: Reading, fields: Collection[str], present: Collection[str], aliases: Mapping[str, str]
) -> None:
    """Refuse one of `fields` that names an absent column: a typing error must not pass unseen."""
    known = {*present, *(aliases[name] for name in present if name in aliases)}
    for field in fields:
        value = getattr(reading, field)
        if field.endswith("_column"):
            names = [sensor_key(value)]
        elif field in ("ignore", "keep", "conditions"):
            names = expand_names(value, known)
        elif field in ("sensor_aliases", "units"):
            names = list(split_pairs(value, sensor_key))
        else:
            continue
        if absent := [name for name in names if name not in known]:
            raise InputError(
                f"--{field.replace('_', '-')} names {listing(absent)}, which the data does not "
                f"have. Its columns are {listing(present)}."
            )
