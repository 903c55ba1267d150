"""A table as it came, with keyed column names, and its cells as numbers or names."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from vestige.core.errors import InputError
from vestige.core.names import sensor_key
from vestige.core.reading import Reading
from vestige.core.windows import Array
from vestige.data import cells
from vestige.data.decisions import listing
from vestige.data.limits import MAX_COLUMNS, check_size

UNNAMED = "unnamed: "


@dataclass(frozen=True)
class Table:
    """Cells under `sensor_key` names. The index is each row's number in its source, from 1.

    Attributes:
        source: What messages call the table.
        place: What messages call a row: "line" in a text file.
        units: The units that a row below the header gives.
        rate: Readings per second, if the lines above the header state it.
    """

    source: str
    frame: pd.DataFrame = field(repr=False)
    reading: Reading
    place: str = "row"
    units: Mapping[str, str] = field(default_factory=dict)
    rate: float | None = None

    @property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    def refuse(self, column: str, bad: Array, problem: str) -> None:
        """Raise for the first of the `bad` rows, if there is one."""
        if bad.any():
            row = self.frame.index[int(bad.argmax())]
            raise InputError(f"{self.source}, {self.place} {row}, column '{column}': {problem}")

    @cached_property
    def decimal(self) -> str:
        """The decimal mark, which is one for the whole table."""
        if self.reading.decimal:
            return self.reading.decimal
        evidence = {name: cells.comma_evidence(self.frame[name]) for name in self.columns}
        if any(sure.any() for sure, _ in evidence.values()):
            return ","
        unsure = {name: rows for name, (_, rows) in evidence.items() if rows.any()}
        if unsure and not any(cells.has_decimal_point(self.frame[name]) for name in self.columns):
            self.refuse(
                *next(iter(unsure.items())),
                "the comma could mark decimals or thousands. Pass --decimal ',' or --decimal '.'.",
            )
        return "."

    def parse(self, column: str) -> tuple[Array, Array]:
        """A column as float64, and the rows that hold text in place of a number."""
        return cells.to_numbers(self.frame[column], self.decimal, self.reading.missing)

    def numbers(self, column: str) -> Array:
        """A column as float64, equal whether a float32 was saved as such or as text."""
        values, is_text = self.parse(column)
        self.refuse(column, is_text, "text where a number belongs. Mend the cell.")
        self.refuse(column, np.isinf(values), "an infinite value. Mend or empty the cell.")
        return cells.widen(self.frame[column]) if self.frame[column].dtype == "float32" else values

    def names(self, column: str, spell: Callable[[str], str] = str) -> Array:
        """A column as objects of text, where an empty cell is ''."""
        return cells.to_names(self.frame[column], spell)


def column_keys(source: str, names: Iterable[object]) -> list[str]:
    """The key of each column. No two may share one."""
    keys = [sensor_key(str(name)) or f"{UNNAMED}{i}" for i, name in enumerate(names)]
    check_size(source, len(keys), MAX_COLUMNS, "columns", "Keep only the sensors that matter.")
    if repeated := [key for key, count in Counter(keys).items() if count > 1]:
        raise InputError(
            f"{source} has more than one column named {listing(repeated)}, once letter case and "
            "aliases are set aside. Rename or remove one."
        )
    return keys
