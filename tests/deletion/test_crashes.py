"""A command that is killed, or whose disk is full, is completed by running it again."""

import random
import signal
from pathlib import Path

import numpy as np
import pytest

from fixtures.crashing import run_apart
from fixtures.stores import champion_scores, copy_of, named, saved
from vestige.api import Vestige
from vestige.cli import main

pytestmark = pytest.mark.integration


def killed_runs(tmp_path, prepare, count):
    """Stores whose command was killed at a seeded change to a file, each with that command."""
    status, changes = run_apart(prepare(tmp_path / "whole")[1])
    assert status == 0
    for point in random.Random(0).sample(range(changes), min(count, changes)):
        vestige, command = prepare(tmp_path / str(point))
        assert run_apart(command, kill_at=point)[0] == -signal.SIGKILL
        yield vestige, command


def learning_b(start):
    def prepare(folder):
        vestige, file = copy_of(start, folder / "store"), saved(folder / "b.npz", named("b"))
        return vestige, ["learn", str(file), "--move", "--store", vestige.store.address]

    return prepare


def assert_completes(vestige, command, scores, receipts):
    assert main(command) == 0
    assert vestige.verify() == []
    assert vestige.store.blobs.remnants("inbox/") == []
    assert [each.deletion.reason for each in vestige.store.state().receipts] == receipts
    np.testing.assert_array_equal(champion_scores(vestige), scores)


def test_learn_survives_kills(tmp_path, ca, abc):
    for vestige, command in killed_runs(tmp_path, learning_b(ca), 20):
        champion_scores(vestige)  # it is served throughout
        assert_completes(vestige, command, champion_scores(abc), ["learned"] * 3)
        assert not Path(command[1]).exists()


def test_forget_survives_kills(tmp_path, abc, without_b):
    def prepare(folder):
        return copy_of(abc, folder), ["forget", "b", "--yes", "--store", str(folder)]

    for vestige, command in killed_runs(tmp_path, prepare, 15):
        state = vestige.store.state()
        is_under_way = state.forgotten_tasks and len(state.receipts) == 3
        assert bool(vestige.verify()) == bool(is_under_way)
        assert_completes(vestige, command, without_b, ["learned"] * 3 + ["erased"])


def test_sweep_survives_kills(tmp_path, ca, without_b):
    start = copy_of(ca, tmp_path / "start")
    for name in "bd":
        Vestige(start.store.address, {"retention": {"days": 0}}).submit(named(name), name)

    def prepare(folder):
        return copy_of(start, folder), ["sweep", "--store", str(folder)]

    for vestige, command in killed_runs(tmp_path, prepare, 10):
        assert_completes(vestige, command, without_b, ["learned"] * 2 + ["deadline"] * 2)


@pytest.mark.parametrize("largest_file", [100, 20_000, 100_000])
def test_learn_survives_a_full_disk(tmp_path, ca, abc, largest_file):
    vestige, command = learning_b(ca)(tmp_path)
    assert run_apart(command, largest_file=largest_file)[0] == 1
    assert Path(command[1]).exists()
    assert_completes(vestige, command, champion_scores(abc), ["learned"] * 3)
