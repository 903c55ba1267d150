"""Each command as a user runs it: a fresh process, default settings, embedded MLflow."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.streams import arrays_of, problem_of, stream_of
from vestige.data.simulator import WINDOW, Site

LARGE_TABLE = 16_000  # windows, or a million rows


def commands(name: str, data: Path | None, seed: int) -> dict[str, float]:
    """Processor seconds, and the peak memory of any one command on the stream."""
    stream = stream_of(name, data, seed)
    files = {f"t{i}": windows for i, windows in enumerate(stream.train)}
    files |= {"test": stream.test[0], "few": stream.test[0].rows(slice(10))}
    with tempfile.TemporaryDirectory() as folder:
        for stem, windows in files.items():
            np.savez(Path(folder, stem), allow_pickle=False, **arrays_of(windows))
        Site(1).table(LARGE_TABLE).to_csv(
            Path(folder, "large.csv"), index=False, float_format="%.4f"
        )
        on_stream = (
            "--help",
            f"init --problem {problem_of(stream.train[0])}",
            "check t0.npz",
            "learn t0.npz t1.npz t2.npz t3.npz",
            "learn t4.npz",
            "update few.npz --task t0",
            "predict few.npz --out few.csv",
            "predict test.npz --task t0 --out test.csv",
            "evaluate test.npz --task t0",
            "rebuild",
            "status",
            "verify",
            "sweep",
            "certificate t0",
            "forget t1 --yes",
        )
        others = (
            "demo",
            f"init large --problem classification --window {WINDOW}",
            "learn large.csv --store large",
            "predict large.csv --store large --out answers.csv",
        )
        runs = {command: _run(command, folder) for command in (*on_stream, *others)}
    peak = max(runs[command][1] for command in on_stream)
    return {command: taken for command, (taken, _) in runs.items()} | {"peak GB": peak}


def _run(command: str, folder: str) -> tuple[float, float]:
    arguments = [sys.executable, "-m", "vestige", *command.split()]
    own = {k: v for k, v in os.environ.items() if k not in {"MLFLOW_TRACKING_URI", "VESTIGE_STORE"}}
    process = subprocess.Popen(arguments, cwd=folder, env=own, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, arguments)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6
