"""Runs the commands of docs/tutorial.md, on the real files or else on simulated ones."""

import gzip
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fixtures.public import PUBLIC_DATA
from fixtures.requirements import require_program
from scripts.server import REPOSITORY, free_ports
from tutorial.engines import write_fleet
from vestige.api import Vestige

pytestmark = pytest.mark.integration
FLEETS = {"FD001": 1, "FD002": 6}
PORT = "8080"


def script_of(page: str) -> str:
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    return "".join(
        code if kind == "sh" else f"python - <<'END'\n{code}END\n" for kind, code in blocks
    )


def copy_fleet(source: Path, folder: Path, name: str) -> None:
    for file in source.glob(f"*_{name}.txt*"):
        data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        (folder / file.name.removesuffix(".gz")).write_bytes(data)


def run(script: str, folder: Path) -> int:
    """In a process group of its own, so that a failure leaves no server behind."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "no_proxy": "*"}
    command = ["bash", "-euc", script]
    with subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True) as shell:
        try:
            return shell.wait(1800)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


def test_from_raw_files_to_a_served_model(tmp_path):
    require_program("curl", "Install the package curl.")
    real = PUBLIC_DATA.is_dir()
    for name, conditions in FLEETS.items():
        if real:
            copy_fleet(PUBLIC_DATA / "cmapss", tmp_path, name)
        else:
            write_fleet(tmp_path, name, conditions)
    script = script_of((REPOSITORY / "docs/tutorial.md").read_text())
    assert run(script.replace(PORT, str(*free_ports(1))), tmp_path) == 0

    first, second = Vestige(tmp_path / "vestige-store").status().tasks
    before, after, new = first.recorded[1], first.recorded[2], second.recorded[2]
    assert all(score.value < score.spread / 2 for score in (before, after, new))
    if real:
        assert (after.windows, new.windows) == (100, 253)
        assert new.value <= 18
        assert after.value <= before.value + 1

    lives = pd.read_csv(tmp_path / "lives.csv")
    left = np.loadtxt(tmp_path / "RUL_FD002.txt").clip(max=125)
    errors = lives["prediction"] - left[lives["series"] - 1]
    assert np.sqrt((errors**2).mean()) == pytest.approx(new.value, rel=1e-4)
    short = lives[lives["prediction"].isna()]
    assert len(short) == len(left) - new.windows > 0
    assert short["note"].notna().all()

    served = json.loads((tmp_path / "lives.json").read_text())
    assert served["version"] == 2
    numbers = ["series", "prediction", "low", "high"]
    registry = pd.read_csv(tmp_path / "lives-from-registry.csv")
    for table in (pd.DataFrame(served["predictions"]), registry):
        np.testing.assert_allclose(table[numbers].astype(float), lives[numbers], atol=1e-3)
    assert (tmp_path / "certificate-FD001.html").exists()
    assert not (tmp_path / "mlruns").exists()
