"""Ratios and their spread, from stand-in timings."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llamaship.artifacts.speeds import Case, Comparison, Entrant, Results, Spread
from llamaship.report.page import render_page
from llamaship.report.summary import Summary


def timed(factors, noise=0.0, seed=0, rounds=9):
    """A case for each factor, on a machine whose own speed drifts by half."""
    draw, cases = random.Random(seed), []
    for number, factor in enumerate(factors):
        drift = [draw.uniform(50, 100) for _ in range(rounds)]
        speeds = {"old": drift, "new": [d * factor * draw.gauss(1, noise) for d in drift]}
        about = {"model": f"m{number}", "type": "Q4_0", "phase": "generation", "bytes_a_token": 9}
        cases.append(Case(**about, tokens_a_second=speeds))
    return cases


def test_the_drift_of_the_machine_cancels_out():
    found = Comparison.of(timed([2, 0.5, 8]), "new", "old")
    assert str(found.geometric_mean) == "2.00 (2.00 to 2.00)"
    assert (found.worst[0], found.worst[1].median) == ("m1 Q4_0 generation", 0.5)


@given(st.integers())
def test_noise_is_no_loss_and_hides_none(seed):
    def losses(factors):
        return list(Comparison.of(timed(factors, 0.03, seed), "new", "old").losses)

    assert losses([1] * 12) == []
    assert "m0 Q4_0 generation" in losses([0.85] + [1] * 11)
    assert "the geometric mean" in losses([0.95] * 12)


@pytest.mark.parametrize("factor", [1, 1.02, 0.004, 300])
def test_the_chart_holds_any_ratio_and_shows_names_as_text(factor):
    cases = timed([factor, 1])
    one = Comparison.of(cases, "new", "old")
    results = Results(
        name="n",
        version="1",
        commit="c",
        cpu="<b>cpu",
        threads=2,
        rounds=9,
        prompt_tokens=128,
        generated_tokens=32,
        bandwidth=Spread.of([1e9, 2e9]),
        contestants=dict.fromkeys(["new", "old"], Entrant(about="<i>cc", features='"><u>')),
        not_run={"native": "<s>no compiler"},
        cases=cases,
        comparisons=[one],
        slower={"new": one.losses} if one.losses else {},
    )
    page = render_page(Summary("n", "1", "p", "c", [], {}, speed=results))
    places = [float(part.partition("%")[0]) for part in page.split('<circle cx="')[1:]]
    assert len(places) == 3
    assert all(0 <= place <= 100 for place in places)
    assert (places[0] > 50, places[1]) == (factor > 1, 50)
    assert ("has become slower" in page) == (factor < 1)
    assert not any(markup in page for markup in ("<b>cpu", "<i>", "<u>", "<s>"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--threads", "999"], "CPUs"),
        (["--variant", "avx3"], "no variant 'avx3'"),
        (["--variant", "cu12"], "CPU variants"),
        (["--against", "nowhere"], "nowhere"),
    ],
)
def test_bad_arguments_are_refused_before_any_build(folder, ship, monkeypatch, arguments, cause):
    monkeypatch.setenv("LLAMASHIP_CACHE", str(folder / "cache"))
    status, _, errors = ship("bench", *arguments)
    assert (status, cause in errors) == (2, True), errors
    assert not (folder / "cache" / "builds").exists()
