"""When two spellings name the same sensor or the same class."""

import re
import unicodedata

WHOLE_NUMBER = re.compile(r"([+-]?\d+)\.0*")


def sensor_key(name: str) -> str:
    """A column's name without its letter case and stray spaces."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def label_key(label: str) -> str:
    """Like `sensor_key`, and `1.0` is `1`. Codes such as `01` and `1.10` stay as they are."""
    key = sensor_key(label)
    whole = WHOLE_NUMBER.fullmatch(key)
    return whole[1] if whole else key
