"""Ratios and their spread, from stand-in timings."""

import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llamaship.artifacts.speeds import Case, Comparison, Entrant, Results, Spread
from llamaship.cli.speeds import show_speeds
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


def test_a_case_that_the_rival_did_not_run_is_named_and_not_in_the_mean(capsys):
    cases = timed([2, 100, 8])
    del cases[1].tokens_a_second["old"]
    cases[1].not_run["old"] = "<b>it crashed"
    results = results_of(cases)
    assert str(results.comparisons[0].geometric_mean) == "4.00 (4.00 to 4.00)"
    show_speeds(results)
    output = capsys.readouterr().out
    assert re.search(r"new +old +2 of 3 +4.00", output)
    assert "Not timed: old in m1 Q4_0 generation: <b>it crashed" in output
    page = render_page(Summary("n", "1", "p", "c", [], {}, speed=results))
    assert "Not run, and not in the mean: m1 Q4_0 generation" in page
    assert '"&lt;b&gt;it crashed">not run' in page


@pytest.mark.parametrize(("phase", "share"), [("prompt", "0.50"), ("generation", "0.20")])
def test_a_share_of_the_limit_is_taken_within_each_round(phase, share):
    about = {"model": "m", "type": "Q4_0", "bytes_a_token": 2, "products_a_token": 5}
    case = Case(**about, phase=phase, tokens_a_second={"new": [10, 40, 20]}, limits=[100, 400, 200])
    assert str(case.share_of_limit("new")) == f"{share} ({share} to {share})"


@given(st.integers())
def test_noise_is_no_loss_and_hides_none(seed):
    def losses(factors):
        return list(Comparison.of(timed(factors, 0.03, seed), "new", "old").losses)

    assert losses([1] * 12) == []
    assert "m0 Q4_0 generation" in losses([0.85] + [1] * 11)
    assert "the geometric mean" in losses([0.95] * 12)


def results_of(cases):
    one = Comparison.of(cases, "new", "old")
    return Results(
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


@pytest.mark.parametrize("factor", [1, 1.02, 0.004, 300])
def test_the_chart_holds_any_ratio_and_shows_names_as_text(factor):
    results = results_of(timed([factor, 1]))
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
        (["--base", "dist", "--against-option", "A=B"], "--base forbids"),
    ],
)
def test_bad_arguments_are_refused_before_any_build(folder, ship, monkeypatch, arguments, cause):
    monkeypatch.setenv("LLAMASHIP_CACHE", str(folder / "cache"))
    status, _, errors = ship("bench", *arguments)
    assert (status, cause in errors) == (2, True), errors
    assert not (folder / "cache" / "builds").exists()
