"""Which GPU variant a host gets, on which cards, and why not the others."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from llamaship.evaluator.cuda import cuda_rejection, is_doubtful
from llamaship.evaluator.records import Card, Failures, GpuCandidate, Host
from llamaship.evaluator.words import say
from llamaship.loader._find.system import platform_mismatch
from llamaship.tables.backends import BACKENDS, Backend

EVERY_CARD = "*"


@dataclass
class GpuChoice:
    gpu: str | None = None
    # Indices into the host's gpus.
    cards: list[int] = field(default_factory=list)
    rejected: dict[str, str] = field(default_factory=dict)
    # By variant, then by such an index. None if it can use the card.
    reasons: dict[str, dict[int, str | None]] = field(default_factory=dict)


def choose_gpu(
    host: Host,
    candidates: Iterable[GpuCandidate],
    forced: str | None = None,
    failed: Failures | None = None,
) -> GpuChoice:
    """`forced` is the user's setting: a variant, none or require."""
    choice = GpuChoice()
    served = []
    ranked = sorted(candidates, key=lambda c: (-c["rank"], c["name"]))
    for candidate in ranked:
        name = candidate["name"]
        if forced not in (None, "require", name):
            choice.rejected[name] = say("not_forced", forced=forced)
            continue
        if not (backend := BACKENDS.get(candidate["backend"])):
            choice.rejected[name] = say("unknown_backend", backend=candidate["backend"])
            continue
        failures = (failed or {}).get(name, {})
        whole = _variant_rejection(host, candidate) or failures.get(EVERY_CARD)
        reasons = choice.reasons[name] = {
            index: whole
            or _card_rejection(host, candidate, card, forced)
            or failures.get(str(index))
            for index, card in enumerate(host.get("gpus", ()))
            if _concerns(backend, card)
        }
        cards = [index for index, reason in reasons.items() if not reason]
        if cards:
            served.append((candidate, cards))
        else:
            problem = host.get("gpu_problems", {}).get(backend.name)
            none = say("driver_problem", problem=problem) if problem else backend.no_card
            choice.rejected[name] = whole or _joined(reasons) or none
    if not served:
        return choice

    def merit(pair: tuple[GpuCandidate, list[int]]) -> tuple[bool, bool, int, bool]:
        candidate, cards = pair
        fast = _fast(host["gpus"], cards)
        is_for_one_vendor = bool(BACKENDS[candidate["backend"]].vendor)
        return bool(fast), is_for_one_vendor, len(fast or cards), not _is_doubtful(host, candidate)

    # Of equals, max takes the first, which has the highest rank.
    best, cards = max(served, key=merit)
    choice.gpu = best["name"]
    choice.cards = _fast(host["gpus"], cards) or cards
    for candidate, fewer in served:
        name = candidate["name"]
        if candidate["backend"] != best["backend"]:
            continue
        if len(fewer) < len(cards):
            why = _joined(choice.reasons[name])
            choice.rejected[name] = say("fewer_cards", best=choice.gpu, reason=why)
        elif _is_doubtful(host, candidate) and not _is_doubtful(host, best):
            choice.rejected[name] = say("doubtful_driver", best=choice.gpu)
    return choice


def not_arm64(host: Host) -> str | None:
    """Why a Mac cannot use Metal. The host's `arch` is that of the process."""
    if host["os"] != "macos" or host["arch"] == "aarch64":
        return None
    if host.get("translated") or any(card["vendor"] == "apple" for card in host.get("gpus", ())):
        return say("rosetta")
    return say("not_arm64")


def _variant_rejection(host: Host, candidate: GpuCandidate) -> str | None:
    translated = not_arm64(host) if BACKENDS[candidate["backend"]].only_on else None
    return translated or platform_mismatch(host, candidate)


def _concerns(backend: Backend, card: Card) -> bool:
    return backend.vendor in (None, card["vendor"]) and bool(card.get(backend.card_key))


def _card_rejection(
    host: Host, candidate: GpuCandidate, card: Card, forced: str | None
) -> str | None:
    if card.get("kind") == "software" and not card.get("named"):
        alone = all(c.get("kind") == "software" for c in host["gpus"] if c.get("vulkan"))
        if not (alone and forced == candidate["name"]):
            return say("software_device", card=card["name"])
    if (targets := candidate.get("gfx_targets")) and card.get("gfx_target") not in targets:
        return say("no_target", card=card["name"], target=card.get("gfx_target"))
    code = candidate.get("cuda")
    return cuda_rejection(host, code, card) if code else None


def _is_doubtful(host: Host, candidate: GpuCandidate) -> bool:
    code = candidate.get("cuda")
    return bool(code and is_doubtful(host, code))


def _fast(gpus: list[Card], cards: list[int]) -> list[int]:
    """Beside a card of its own, a processor's built-in GPU only slows a model down."""
    return [i for i in cards if gpus[i].get("kind") != "integrated" or gpus[i].get("named")]


def _joined(reasons: dict[int, str | None]) -> str:
    return ", and ".join(dict.fromkeys(filter(None, reasons.values())))
