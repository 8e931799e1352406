"""What to tell someone whose GPU goes unused: the cause and the cure."""

from __future__ import annotations

from .._choice import version
from .._installation import PREFIX
from .._installing import offer
from .._release import NAME
from .backends import BACKENDS
from .choice import (
    DRIVER_RELEASES,
    EVERY_CARD,
    GpuChoice,
    Unmet,
    choose_gpu,
    driver_name,
    least_driver,
    not_arm64,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from .._types import Card, Failures, GpuCandidate, Host

_VENDORS = {"nvidia": "an NVIDIA", "amd": "an AMD", "intel": "an Intel", "apple": "an Apple"}


def advice(
    host: Host,
    installed: Sequence[GpuCandidate],
    offered: Sequence[GpuCandidate],
    forced: str | None = None,
    failed: Failures | None = None,
) -> str | None:
    """`offered` is every GPU variant that the release has for this platform."""
    if forced == "none":
        return None
    choice = choose_gpu(host, installed, forced, failed)
    gpus = host.get("gpus", [])
    if choice.gpu and forced == choice.gpu:
        slow = [gpus[i] for i in choice.cards if gpus[i].get("kind") == "software"]
        if slow and not slow[0].get("named"):
            return f"{slow[0]['name']} is a software device, and slower than the CPU module."
        # The user has ruled the other variants out, but not this one's cards.
        left = choice.reasons[choice.gpu].items()
        causes = [(gpus[i], why) for i, why in left if why and _wanted(gpus[i])]
        return " ".join(f"{c['name']} is not used: {forced} {why}." for c, why in causes) or None
    names = {candidate["name"] for candidate in installed}
    others = [candidate for candidate in offered if candidate["name"] not in names]
    lines = list(_unlisted(host, choice, {c["backend"] for c in installed}, others))
    for index, card in enumerate(gpus):
        if not _wanted(card):
            continue
        if index in choice.cards:
            lines += _second_best(index, choice, installed, failed or {})
        elif not (choice.gpu and card.get("kind") == "integrated"):
            whys = [f"{n} {why[index]}" for n, why in choice.reasons.items() if why.get(index)]
            cause = "; ".join(whys) or "no variant in use serves it"
            # Another extra does not help a missing library or a card that is full.
            waiting = any(
                isinstance(why, Unmet) and key in (EVERY_CARD, str(index))
                for failures in (failed or {}).values()
                for key, why in failures.items()
            )
            cure = "" if waiting else _cure(host, index, choice, installed, others)
            lines.append(f"{card['name']} is not used: {cause}.{cure}")
    return " ".join(dict.fromkeys(lines)) or None


def advice_without_wheel(
    signs: Sequence[str], release: int, offered: Sequence[GpuCandidate]
) -> str:
    """From the names of device files alone. `release` is the NVIDIA driver's, or 0."""

    def breadth(candidate: GpuCandidate) -> tuple[int, int]:
        code = candidate.get("cuda")
        if code is None:
            backend = BACKENDS.get(candidate["backend"])
            return (0 if backend and backend.vendor in (None, *signs) else -1), candidate["rank"]
        needed = DRIVER_RELEASES.get(least_driver(code) or (0, 0), 0)
        fits = "nvidia" in signs and not 0 < release < needed
        return (len(code["native"]) + 1 if fits else -1), candidate["rank"]

    if not offered:
        return "This machine has an NVIDIA GPU, and this release has no GPU variant for it."
    best = max(offered, key=breadth)
    if breadth(best)[0] < 0:
        return ""
    vendor = _VENDORS["nvidia" if "nvidia" in signs else signs[0]]
    return (
        f"This machine has {vendor} GPU or its driver, and no GPU variant is installed. "
        f"Install {_extra(best)}, or ask `{NAME} doctor` which suits the card."
    )


def _wanted(card: Card) -> bool:
    return card.get("kind") != "software" or bool(card.get("named"))


def _extra(candidate: GpuCandidate) -> str:
    return offer(candidate["extra"])


def _unlisted(
    host: Host, choice: GpuChoice, backends: set[str], others: Sequence[GpuCandidate]
) -> Iterator[str]:
    """Drivers that misbehave, and devices that no driver lists."""
    backends = backends | {candidate["backend"] for candidate in others}
    problems = host.get("gpu_problems", {})
    faulty = host.get("faulty_drivers", [])
    for backend in faulty:
        if backend in BACKENDS and (BACKENDS[backend].vendor or not choice.gpu):
            yield f"{BACKENDS[backend].title} is not used: {problems.get(backend)}."
    used = [host["gpus"][index] for index in choice.cards]
    # From its device file alone, a GPU of Intel's or AMD's may be the processor's own.
    minor = {"intel"} if used else set()
    minor |= {"amd" for card in used if card.get("kind") != "integrated"}
    for vendor in host.get("gpu_signs", ()):
        able = (
            b.name for b in BACKENDS.values() if b.name in backends and b.vendor in (vendor, None)
        )
        backend = next(able, "")
        listed = any(card["vendor"] == vendor for card in host.get("gpus", ()))
        if not (listed or vendor in minor or backend in faulty) and backend:
            problem = problems.get(backend, "no driver lists it. Install its Vulkan driver")
            yield f"This machine has {_VENDORS[vendor]} GPU, which is not used: {problem}."


def _second_best(
    index: int, choice: GpuChoice, installed: Sequence[GpuCandidate], failed: Failures
) -> Iterator[str]:
    """The card is in use, but not by the variant that the user would expect."""
    backends = {candidate["name"]: candidate["backend"] for candidate in installed}
    for name, reasons in choice.reasons.items():
        if reasons.get(index) and (name in failed or backends[name] != backends[str(choice.gpu)]):
            yield f"{choice.gpu} is used, because {name} {reasons[index]}."


def _cure(
    host: Host,
    index: int,
    choice: GpuChoice,
    installed: Sequence[GpuCandidate],
    others: Sequence[GpuCandidate],
) -> str:
    card = host["gpus"][index]
    able = [name for name, why in choice.reasons.items() if why.get(index, "") is None]
    together = choose_gpu(host, others)
    if index in together.cards and (not able or len(together.cards) > len(choice.cards)):
        better = together.gpu
    elif able:
        return f" Set {PREFIX}_GPU={able[0]} to use it instead."
    else:
        better = choose_gpu({**host, "gpus": [card]}, others).gpu
    cures = [f"install {_extra(c)}" for c in others if c["name"] == better]
    for group in (installed, () if cures else others):
        if newer := _newer_driver(host, card, group):
            also = "" if group is installed else f" and {_extra(newer[1])}"
            cures.append(f"install {driver_name(newer[0])}{also}")
            break
    if cures:
        return f" To use it, {', or '.join(cures)}."
    if any(why.get(index) for why in choice.reasons.values()):
        return ""
    if card["vendor"] == "nvidia" and not card.get("compute_capability"):
        return " CUDA cannot judge it without its compute_capability."
    if card["vendor"] == "apple" and (translated := not_arm64(host)):
        return f" Metal {translated}."
    if card.get("vulkan") is False:
        return " It has no driver for Vulkan 1.2; install or update one."
    return " No variant of this release serves it."


def _newer_driver(
    host: Host, card: Card, candidates: Sequence[GpuCandidate]
) -> tuple[tuple[int, int], GpuCandidate] | None:
    """The smallest update that would let one of the candidates serve the card."""
    now = version(host.get("cuda_driver") or "0")
    needs = [(least_driver(code, card), c) for c in candidates if (code := c.get("cuda"))]
    later = [(least, candidate) for least, candidate in needs if least and least > now]
    # With no driver at all, the oldest that would do may be older than the card.
    pick = min if host.get("cuda_driver") else max
    return pick(later, key=lambda pair: pair[0]) if later else None
