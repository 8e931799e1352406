"""`llamaship pin --cases`."""

import numpy as np
import pytest

from llamaship.pipeline.case_changes import differences, other_output
from llamaship.smoke.architectures.models import Architecture, Architectures, Model


def test_each_kind_of_change_is_listed():
    old = {"same": None, "broken": None, "mended": "NaN", "still": "NaN", "gone": None}
    new = {"same": None, "broken": "hung", "mended": None, "still": "NaN", "born": "NaN"}
    assert differences(old, new) == {
        "Cases that now fail": ["broken: hung", "born: NaN"],
        "Cases that now pass": ["mended"],
        "New cases": ["born"],
        "Cases that no longer run": ["gone"],
    }


def test_output_is_compared_only_for_the_same_weights():
    def pin(**models):
        return Architectures(
            {
                name: Architecture(Model(kept, [], 1), "logits", np.full((1, 4), value), [])
                for name, (kept, value) in models.items()
            }
        )

    old = pin(same=(b"a", 1.0), changed=(b"a", 1.0), other=(b"a", 1.0))
    new = pin(same=(b"a", 1.0001), changed=(b"a", 1.1), other=(b"b", 2.0), born=(b"a", 1.0))
    assert other_output(old, new) == ["arch-changed: error 1.0e-02"]


@pytest.mark.long
def test_an_older_pin_lacks_cases(folder, ship, cache):
    status, _, _ = ship("pin", "llama-cpp-python==0.3.36", "--cases", "--report", "report.md")
    report = (folder / "report.md").read_text()
    assert status == 0
    assert "\n    arch-" in report.partition("Cases that no longer run:")[2]
    assert "backend-ops/" not in report.partition("Cases that now fail:")[2].partition(":\n\n")[0]
