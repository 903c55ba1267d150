"""The default method's accuracy and promises, on one stream of each problem."""

import pytest

from benchmarks.promises import promises


@pytest.mark.parametrize(("stream", "worst"), [("har", 10), ("fd001", 16)])
def test_a_stream_of_real_tasks(public_data, stream, worst):
    found = promises(stream, public_data, seed=10)
    assert found["all tasks after task 5"] <= worst
    assert found["task 1 after task 5"] < found["task 1 after task 1"]
    assert found["quarantined"] == 0
    assert found["membership AUC"] <= 0.7
    if stream == "fd001":
        assert 85 <= found["interval coverage"] <= 95
