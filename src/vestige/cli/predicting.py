"""The commands that use the model."""

import re
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from vestige.api import Vestige
from vestige.cli.display import say, table
from vestige.cli.options import DEFAULT_STORE, Address, AsJson, ReadingOptions
from vestige.core.errors import InputError
from vestige.core.scores import describe

Whose = Annotated[str | None, Parameter(help="Whose data it is, if the model has learned them.")]
Version = Annotated[int | None, Parameter(name="--model-version", help="Not the champion.")]
# What a spreadsheet would run. A sign alone, as in the label `-x`, calls nothing.
FORMULA = re.compile(r"^(?=\s*([=@]|[+-].*[(|!]))", re.DOTALL)


def predict(
    file: Path,
    /,
    *,
    out: Path | None = None,
    task: Whose = None,
    latest: bool = False,
    version: Version = None,
    store: Address = DEFAULT_STORE,
    reading: ReadingOptions = None,
) -> None:
    """Write one prediction for each window, from any of the known sensors.

    Parameters
    ----------
    file
        A table, an .npz file of windows, or a folder of either.
    out
        The CSV file to write. By default, standard output.
    latest
        One row for each machine, from its last readings.
    """
    vestige = Vestige(store)
    if out is not None:
        _check_destination(out, file, vestige.store.address)
    answers = vestige.predict(file, task, reading, latest=latest, version=version)
    for name in answers.select_dtypes(exclude=["number", "datetime", "datetimetz"]):
        answers[name] = answers[name].replace(FORMULA, "'", regex=True)
    try:
        answers.to_csv(out or sys.stdout, index=False)
    except OSError as error:
        if out is None:
            raise
        raise InputError(f"{out} cannot be written: {error.strerror or error}.") from None
    if out is not None:
        say(f"Wrote {len(answers)} predictions to {out}.")


def evaluate(
    file: Path,
    /,
    *,
    task: Whose = None,
    record: bool = False,
    as_json: AsJson = False,
    version: Version = None,
    store: Address = DEFAULT_STORE,
    reading: ReadingOptions = None,
) -> None:
    """Score the model on labelled data. Stores none of the data.

    Parameters
    ----------
    file
        A table, an .npz file of windows, or a folder of either.
    record
        Keep the score in the task-by-version matrix.
    """
    vestige = Vestige(store, auto_mirror=False)
    score = vestige.evaluate(file, task, reading, version=version, record=record)
    if as_json:
        print(score.model_dump_json(indent=2))
    else:
        say(f"{describe(score)} on {score.windows} windows.")
        if score.coverage is not None:
            say(f"The 90% intervals cover {score.coverage:.1f}% of the targets.")
        if score.recall:
            sizes = {name: sum(counts.values()) for name, counts in score.confusion.items()}
            rows = ((name, sizes[name], f"{recall:.1f}%") for name, recall in score.recall.items())
            table(["class", "windows", "recall"], rows)
    if record:
        vestige.mirror()


def _check_destination(out: Path, file: Path, store: str) -> None:
    target = out.resolve()
    overwrites = target.exists() and file.exists() and out.samefile(file)
    if overwrites or (file.is_dir() and target.is_relative_to(file.resolve())):
        raise InputError(f"--out would write into the input, {file}. Choose another place.")
    if target.is_relative_to(store):
        raise InputError("--out lies inside the store, which keeps no predictions. Choose another.")
