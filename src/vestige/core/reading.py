"""What a user says about a file, where it cannot be guessed."""

from vestige.core.record import Record


class Reading(Record):
    """How a task's files are read. Each field is a command option and a key of `task.yaml`.

    Parameters
    ----------
    label_column
        The column to predict, if it is not `label` or `target`.
    series_column
        The column that names the machine or recording, if it is not `series`.
    time_column
        The column of time, if it is not `time`.
    ignore
        Columns that are not sensors.
    conditions
        Columns that give the operating condition.
    """

    label_column: str | None = None
    series_column: str | None = None
    time_column: str | None = None
    ignore: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
