"""One scene in the 29 forms that users bring, each against the result that its table expects."""

import pandas as pd
import pytest

from tests.shell.activity_runs import complaints, run
from tests.video.activities.yard import active_spans, assert_spans

FORMS = 29


@pytest.mark.parametrize("row", range(FORMS))
def test_form(shared_data, tmp_path, row):
    table = pd.read_csv(shared_data / "video-forms" / "expected.csv", keep_default_na=False)
    assert len(table) == FORMS
    form = table.iloc[row]
    code, lines = run(shared_data / "video-forms" / form.file, *form.options.split(), "-o", tmp_path)
    written = list(tmp_path.glob("*/segments.csv"))
    if form.result.startswith("error"):
        (line,) = lines
        assert (code, written) == (1, [])
        assert form.file in line
        assert form.result.removeprefix("error: ") in line
        return
    assert code == 0
    assert ["cut short" in line for line in complaints(lines)] == [True] * (form.result == "partial")
    expected = [tuple(map(float, span.split("-"))) for span in form.active.split()]
    assert_spans(active_spans(*written), expected, within=2)
    assert pd.read_csv(*written).end.iloc[-1] == pytest.approx(float(form.duration), abs=2)
