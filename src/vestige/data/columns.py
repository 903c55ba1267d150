"""What each column of a table is: label, series, time, sensor, or none of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from vestige.core.errors import InputError
from vestige.core.names import sensor_key
from vestige.core.windows import Array
from vestige.data import cells
from vestige.data.decisions import listing
from vestige.data.request import Request
from vestige.data.table import UNNAMED, Table
from vestige.data.units import split_time_unit

LABEL_NAMES = ("label", "target")
TIME_NAMES = ("time", "timestamp", "time stamp", "time_stamp", "datetime", "date/time")
TIME_NAMES += ("date time", "date_time", "date")
MACHINE = re.compile(
    r"(machine|engine|asset|device|logger|unit|subject|person|user|recording|session|trial|run"
    r"|site|station|serial|turbine|vehicle)[ _-]?(id|no\.?|nr\.?|number|name)?|id"
)
COUNTER = re.compile(
    r"((packet|sample|frame|record|row)[ _-]?)?counter|record|index|row|seq|sequence"
    r"|(packet|sample|frame|record|row|seq)[ _-]?(id|no\.?|nr\.?|number|index)"
)
MIN_COUNTER_ROWS = 20
COUNTER_SHARE = 0.9


@dataclass(frozen=True)
class Roles:
    """`date` is set where the day and the time of day are in two columns."""

    label: str | None
    series: str | None
    time: str | None
    date: str | None

    @property
    def taken(self) -> list[str]:
        return [name for name in (self.label, self.series, self.time, self.date) if name]


def is_role_name(key: str) -> bool:
    return key in (*LABEL_NAMES, "series") or split_time_unit(key)[0] in TIME_NAMES


def pick(columns: Sequence[str], given: str | None, usual: Sequence[str]) -> str | None:
    """The column that an option names, or else the first with a usual name."""
    if given and sensor_key(given) in columns:
        return sensor_key(given)
    return next((c for name in usual for c in columns if split_time_unit(c)[0] == name), None)


def find_roles(table: Table, request: Request) -> Roles:
    reading = request.reading
    ignored = request.named(reading.ignore, table.columns)
    columns = [name for name in table.columns if name not in ignored]
    label = pick(columns, reading.label_column, LABEL_NAMES)
    both = set(LABEL_NAMES) <= set(columns) and label != sensor_key(reading.label_column or "")
    if both and request.labelled:
        raise InputError(f"{table.source} has 'label' and 'target'. Choose with --label-column.")
    series = pick(columns, reading.series_column, ["series"])
    time = pick([c for c in columns if c not in (label, series)], reading.time_column, TIME_NAMES)
    if time is None and columns[:1] == [f"{UNNAMED}0"] and _holds_dates(table.frame[columns[0]]):
        time = columns[0]
    date = None
    if time and time != "date" and "date" in columns:
        first = cells.as_text(table.frame[time].head(cells.SAMPLED_CELLS))
        date = "date" if cells.matches(first, cells.TIME_OF_DAY).any() else None
    return Roles(label, series, time, date)


def _holds_dates(column: pd.Series) -> bool:
    first = cells.as_text(column.head(cells.SAMPLED_CELLS))
    return column.dtype.kind == "M" or bool(cells.matches(first, cells.DATE).mean() > 0.5)


def read_sensors(table: Table, roles: Roles, series: Array, request: Request) -> dict[str, Array]:
    """float64 readings by column. `series` has a code for each row."""
    ignored = request.named(request.reading.ignore, table.columns)
    kept = request.named((*request.reading.keep, *request.reading.conditions), table.columns)
    sensors: dict[str, Array] = {}
    for column in sorted(set(table.columns) - set(roles.taken)):
        if column in ignored:
            reason = "is ignored, as asked"
        elif column in LABEL_NAMES:
            reason = "is named like a label"
        else:
            is_sure = column in kept or (request.wanted is not None and request.wants(column))
            if not is_sure and roles.series is None:
                _refuse_several_machines(table, column)
            if not request.wants(column):
                reason = "is unknown to the model"
            else:
                values, is_text = table.parse(column)
                reason = "" if is_sure else _why_no_sensor(table, column, values, is_text, series)
                if (
                    not reason
                    and not is_sure
                    and not request.labelled
                    and _only_text(values, is_text)
                ):
                    reason = "holds text"
                if not reason:
                    remedy = "Mend the cell, or pass --missing for such a code, or --ignore."
                    table.refuse(column, is_text, f"text in a sensor column. {remedy}")
                    table.refuse(column, np.isinf(values), f"an infinite reading. {remedy}")
                    sensors[column] = values
                    continue
        request.log.note("left out", f"'{column}' {reason}.")
    return sensors


def _only_text(values: Array, is_text: Array) -> bool:
    return bool(is_text.any() and np.isnan(values).all())


def _refuse_several_machines(table: Table, column: str) -> None:
    """Dropping such a column would let windows run from one machine into the next."""
    if MACHINE.fullmatch(column):
        names = table.names(column)
        if 1 < len(set(names) - {""}) <= len(names) / 2:
            raise InputError(
                f"{table.source}: '{column}' seems to name several machines or recordings. Pass "
                f"--series-column '{column}', or --ignore it, or --keep it as a sensor."
            )


def _why_no_sensor(table: Table, column: str, values: Array, is_text: Array, series: Array) -> str:
    """Why a column is not a sensor, or '' if it is one."""
    if column == f"{UNNAMED}0":
        return "numbers the rows"
    if column.startswith(UNNAMED) and not np.isnan(values).all():
        raise InputError(
            f"{table.source} has numbers in a column without a name. Name it, or pass "
            f"--ignore {listing([column])}."
        )
    if _only_text(values, is_text):
        if _holds_dates(table.frame[column]):
            return "holds dates. If they are the time of the readings, pass --time-column"
        # Readings such as `12.5 V` must be refused, not dropped as a note would be.
        first = cells.as_text(table.frame[column][is_text].head(cells.SAMPLED_CELLS))
        like_readings = cells.matches(first, r"[^\w#]{0,3}\d.*").mean() > 0.5
        return "" if like_readings and first.nunique() > 1 else "holds text"
    whole = bool(np.all((values == np.round(values)) | np.isnan(values)))
    if whole and MACHINE.fullmatch(column):
        return "is an ID. If it is a sensor, pass --keep"
    if whole and not is_text.any() and (COUNTER.fullmatch(column) or _counts_rows(values, series)):
        return "is a counter. If it is a sensor, pass --keep"
    return ""


def _counts_rows(values: Array, series: Array) -> bool:
    order = np.argsort(series, kind="stable")
    rises = np.diff(values[order])[np.diff(series[order]) == 0]
    return len(rises) >= MIN_COUNTER_ROWS and bool(np.mean(rises == 1) >= COUNTER_SHARE)
