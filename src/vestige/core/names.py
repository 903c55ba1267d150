"""When two spellings name the same sensor, class or task."""

import re
import unicodedata

from vestige.core.errors import InputError

LONGEST_TASK_NAME = 200
WHOLE_NUMBER = re.compile(r"([+-]?\d+)\.0*")


def sensor_key(name: str) -> str:
    """A column's name without its letter case and stray spaces."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def label_key(label: str) -> str:
    """Like `sensor_key`, and `1.0` is `1`. Codes such as `01` and `1.10` stay as they are."""
    key = sensor_key(label)
    whole = WHOLE_NUMBER.fullmatch(key)
    return whole[1] if whole else key


def task_name(name: str) -> str:
    """A task's name as it is kept. It is only ever text: no path or query is made from it."""
    name = unicodedata.normalize("NFC", name).strip()
    unprintable = any(unicodedata.category(letter) in {"Cc", "Cs"} for letter in name)
    if unprintable or not 0 < len(name) <= LONGEST_TASK_NAME:
        raise InputError(
            f"A task's name must have 1 to {LONGEST_TASK_NAME} printable characters. "
            "Give another with --task."
        )
    return name
