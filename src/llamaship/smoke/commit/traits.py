"""The known ways in which some commits compute, and which of them a commit's plain build shows."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from llamaship.builder.tree.facts import shows
from llamaship.builder.tree.features import Sign
from llamaship.smoke.canaries.arithmetic import EXACT, Arithmetic
from llamaship.smoke.cases.audio import CONFORMER, AudioReference
from llamaship.smoke.cases.case import Case, worst_share
from llamaship.smoke.cases.references import read_reference
from llamaship.smoke.commit.plain import Answer

_EVERY_BATCH = 1 << 16


class Trait(NamedTuple):
    name: str
    does: str
    # The case in which the plain build shows it. For one of vector code alone, which that build
    # lacks, how the source does.
    probe: str | Sign
    # Each form that it takes, as fields of Arithmetic.
    forms: list[dict[str, Any]]
    # The start of the name of each test of operations that it fails.
    fails: tuple[str, ...] = ()


TRAITS = (
    Trait(
        name="half-activations",
        does="products with F16 weights round activations to half precision, which ends at 65504",
        probe="loud-f16/11tokens-plain-t1",
        forms=[{"half_activations": True}],
    ),
    Trait(
        name="half-attention",
        does="flash attention sums in half precision",
        probe="deep-f32/299tokens-repack-t2-flash-second-request",
        forms=[
            {"half_sums_below": tokens, "half_sums_in_parts": in_parts}
            # Larger batches go to a tiled kernel, where there is one, which sums in F32.
            for tokens in (32, 64, _EVERY_BATCH)
            for in_parts in (False, True)
        ],
    ),
    Trait(
        name="periodic-window",
        does="the conformer's spectrogram has a periodic window and another floor than NeMo's",
        probe=CONFORMER,
        # The later of these commits unfold a convolution's input into half precision.
        forms=[{"periodic_window": unfolded_into} for unfolded_into in ("f32", "f16")],
    ),
    Trait(
        name="swapped-bias",
        does="ggml_scale_bias is wrong for rows that fill a CPU's vector loop",
        probe=Sign("ggml/src/ggml-cpu/vec.h", r"GGML_F32_VEC_FMA\(ay\[j\], vs, vb\)"),
        forms=[{"swapped_bias": True}],
        fails=("SCALE(first=f32,second=f32,length=127)",),
    ),
)


def traits_in(arithmetic: Arithmetic) -> dict[str, str]:
    """What each does, by its name."""
    fields = dataclasses.asdict(arithmetic).items()
    return {t.name: t.does for t in TRAITS if any(form.items() <= fields for form in t.forms)}


def excused_tests(arithmetic: Arithmetic) -> dict[str, str]:
    """By the start of a test's name: the trait that fails it."""
    shown = traits_in(arithmetic)
    return {test: trait.does for trait in TRAITS if trait.name in shown for test in trait.fails}


def audio_reference(pinned: AudioReference, arithmetic: Arithmetic) -> AudioReference:
    if not arithmetic.periodic_window:
        return pinned
    file = f"periodic-window-{arithmetic.periodic_window}.json"
    return read_reference(Path(__file__).with_name(file), AudioReference)


def find_arithmetic(
    tree: Path, cases: Callable[[Arithmetic], Iterator[Case]], ask: Callable[[Case], Answer]
) -> Arithmetic:
    """A commit has a trait if the reference that computes that way is the nearer one, and its
    plain build is then within the usual threshold."""

    def with_form(form: Mapping[str, Any]) -> Arithmetic:
        return dataclasses.replace(found, **form)

    def share(name: str, arithmetic: Arithmetic) -> float:
        case = next(case for case in cases(arithmetic) if case.name == name)
        replies, problem = ask(case)
        return float("inf") if problem else worst_share(case.judge(case, replies))

    found = EXACT
    names = {case.name for case in cases(EXACT)}
    for trait in TRAITS:
        if isinstance(trait.probe, Sign):
            found = with_form(trait.forms[0]) if shows(tree, trait.probe) else found
            continue
        if trait.probe not in names:
            continue
        shares = {each: share(trait.probe, each) for each in [found, *map(with_form, trait.forms)]}
        nearest = min(shares, key=shares.__getitem__)
        if shares[nearest] <= 1:
            found = nearest
    return found
