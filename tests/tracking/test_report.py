"""The report's content, and the names in it."""

from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlflow.utils.validation import _validate_metric_name

from fixtures.customers import QUICK, SECRET, A, B, C
from vestige.api import Vestige
from vestige.core.scores import Score
from vestige.data.simulator import Site
from vestige.tracking.measures import key_part
from vestige.tracking.report import MOST_CLASSES, PLOT_SIZE, curve, hardest_classes, render
from vestige.tracking.review import Reviewer
from vestige.tracking.subjects import subjects_of


class Page(HTMLParser):
    """A version's report: its tags, its text, and the cells of each table row."""

    def __init__(self, vestige: Vestige, version: int) -> None:
        super().__init__()
        self.tags, self.text, self.rows = [], "", []
        state = vestige.store.state()
        self.feed(render(Reviewer(vestige.store, state).review(subjects_of(state)[version - 1])))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        if tag == "tr":
            self.rows.append([])
        if tag in {"td", "th"}:
            self.rows[-1].append("")

    def handle_data(self, data):
        self.text += data
        if self.rows and self.rows[-1]:
            self.rows[-1][-1] += data.strip()


def test_the_matrix_has_the_scores_that_status_gives(learned):
    rows = Page(learned, 3).rows
    assert rows[1] == ["", "trial fit", "before", "v1", "v2", "v3", "forgetting", "transfer"]
    for row, task in zip(rows[2:5], learned.status(matrix=True).tasks, strict=True):
        scores = [
            task.batches[0].real,
            task.history.before,
            *map(task.history.scores.get, (1, 2, 3)),
        ]
        assert row[0] == task.name
        shown = [float(cell) if cell else None for cell in row[1:6]]
        assert shown == pytest.approx([score and score.value for score in scores], abs=0.051)


def test_it_shows_the_sensors_the_audit_and_the_receipt(learned):
    text, task = Page(learned, 3).text, learned.status().tasks[2]
    assert [sensor for sensor in (*task.sensors, f"{SECRET} probe") if sensor not in text] == []
    assert f"Membership AUC {task.batches[0].audit.membership_auc:.2f}" in text
    assert learned.store.state().receipts[2].digest in text
    assert text.count("true ↓ predicted →") == 4  # the trial fit, and each task


def test_names_stay_text(learned):
    page = Page(learned, 3)
    assert f"Version 3: {C} arrives" in page.text
    assert {A, B, C} <= {row[0] for row in page.rows}
    assert "img" not in page.tags


def test_a_version_shows_nothing_of_later_tasks(learned):
    assert SECRET not in Page(learned, 1).text


def test_regression_plots_bands_and_no_single_window(tmp_path):
    Vestige.init(tmp_path / "store", "regression", QUICK)
    vestige = Vestige(tmp_path / "store", auto_mirror=False)
    vestige.learn(Site(1, "regression").arrays(160, steps=16), "site-1")
    page, task = Page(vestige, 1), vestige.status().tasks[0]
    windows = task.estimated.windows + task.batches[0].real.windows
    assert "Predicted against true" in page.text
    assert 0 < page.tags.count("circle") <= windows / 10


@given(st.lists(st.tuples(*[st.floats(-1e9, 1e9, width=32)] * 3), min_size=1, max_size=10))
def test_every_band_lies_inside_its_plot(bands):
    bands = [(true, mean, abs(spread)) for true, mean, spread in bands]
    plot = curve(Score(basis="real", metric="rmse", value=1, windows=100, curve=bands))
    for x, y, bar in plot.bands:
        assert all(-1 <= place <= PLOT_SIZE + 1 for place in (x, y - bar, y + bar))


def test_of_many_classes_the_hardest_are_drawn():
    recall = {f"class {number}": 100.0 - number for number in range(100)}
    score = Score(basis="real", metric="error", value=1, windows=100, recall=recall)
    assert hardest_classes([score]) == [f"class {n}" for n in range(100 - MOST_CLASSES, 100)]


@given(st.sets(st.text(min_size=1, max_size=200) | st.text("./_ a", min_size=1), max_size=20))
def test_any_task_gets_a_metric_key_of_its_own(names):
    keys = {f"estimated.error/{key_part(name)}" for name in names}
    assert len(keys) == len(names)
    for key in keys:
        _validate_metric_name(key)
