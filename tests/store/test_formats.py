"""Stores that earlier versions wrote must open whole. Never write these archives again."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from vestige.api import Vestige

ARCHIVES = sorted(Path(__file__).parent.glob("format-*/*.zip"))


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_an_old_store_verifies_predicts_and_goes_on(archive, tmp_path):
    """Each holds a `store` of simulated data, a `next.npz`, and its `answers.csv` for that."""
    shutil.unpack_archive(archive, tmp_path)
    vestige, batch = Vestige(tmp_path / "store"), tmp_path / "next.npz"
    assert vestige.verify() == []
    assert [task.name for task in vestige.status(matrix=True).tasks] == ["a", "b"]
    assert vestige.certificate("a").batches[0].raw_data_deleted

    expected = pd.read_csv(tmp_path / "answers.csv").drop(columns="note").select_dtypes(float)
    assert not expected.empty
    answers = vestige.predict(batch, "a")[expected.columns]
    np.testing.assert_allclose(answers, expected, rtol=0.02, atol=0.02)

    assert vestige.learn(batch).batch.status == "learned"
    assert vestige.verify() == []
