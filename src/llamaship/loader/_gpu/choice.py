"""Which GPU variant a host gets, on which cards, and why not the others. Pure, like _choice."""

from __future__ import annotations

from .._choice import platform_mismatch, say, version
from .backends import BACKENDS, Backend

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from .._types import Card, CudaCode, Failures, GpuCandidate, Host

EVERY_CARD = "*"
ZSTD_DRIVER = (12, 4)
# The first Linux driver for each version of the driver's API.
DRIVER_RELEASES = {
    (11, 0): 450,
    (11, 8): 520,
    (12, 0): 525,
    (12, 4): 550,
    (12, 9): 575,
    (13, 0): 580,
}


class Unmet(str):
    """Why a variant is unused, when it waits for something, such as a library or a free card."""


class GpuChoice:
    """`cards` are indices into the host's gpus. `reasons` is by variant, then by such an index."""

    __slots__ = ("cards", "gpu", "reasons", "rejected")

    def __init__(self) -> None:
        self.gpu: str | None = None
        self.cards: list[int] = []
        self.rejected: dict[str, str] = {}
        self.reasons: dict[str, dict[int, str | None]] = {}


def capability(arch: str) -> tuple[int, int]:
    """Of nvcc's name for it, such as 86 or 120a."""
    return divmod(int(arch.rstrip("af")), 10)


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
    # Of equals, max takes the first, which has the highest rank.
    best, cards = max(
        served, key=lambda pair: (bool(BACKENDS[pair[0]["backend"]].vendor), len(pair[1]))
    )
    choice.gpu = best["name"]
    choice.cards = _preferred(host["gpus"], cards)
    for candidate, fewer in served:
        name = candidate["name"]
        if candidate["backend"] == best["backend"] and len(fewer) < len(cards):
            why = _joined(choice.reasons[name])
            choice.rejected[name] = say("fewer_cards", best=choice.gpu, reason=why)
    return choice


def least_driver(code: CudaCode, card: Card | None = None) -> tuple[int, int] | None:
    """The oldest driver API on which the code runs on that card. None if there is none."""
    toolkit = version(code["toolkit"])
    floor = max((toolkit[0], 0), ZSTD_DRIVER if code["compression"] == "zstd" else (0, 0))
    if card is None:
        return floor
    own = version(card.get("compute_capability") or "0")

    def fits(arch: str, oldest: tuple[int, int]) -> bool:
        built = capability(arch)
        return built == own if arch.endswith("a") else oldest <= built <= own

    if any(fits(arch, (own[0], 0)) for arch in code["native"]):
        return floor
    # ggml launches kernels as for the module's newest architecture that is not past the card's.
    # Older PTX has other tile sizes, and lacks some of those kernels.
    held = map(capability, [*code["native"], *code["ptx"]])
    assumed = max((built for built in held if built <= own), default=own)
    # The driver compiles PTX, and knows none that is newer than itself.
    if any(fits(arch, assumed) for arch in code["ptx"]):
        return max(floor, toolkit)
    return None


def driver_name(api: tuple[int, int]) -> str:
    key = "numbered_driver" if api in DRIVER_RELEASES else "some_driver"
    return say(key, number=DRIVER_RELEASES.get(api), api=f"{api[0]}.{api[1]}")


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
    if not (code := candidate.get("cuda")):
        return None
    least = least_driver(code, card)
    driver = host.get("cuda_driver")
    if least is None:
        return say("no_code", card=card["name"], capability=card["compute_capability"])
    if not driver or version(driver) < least:
        key = "old_driver" if driver else "no_driver"
        return say(key, driver=driver_name(least), card=card["name"], found=driver)
    return None


def _preferred(gpus: list[Card], cards: list[int]) -> list[int]:
    """Beside a card of its own, a processor's built-in GPU only slows a model down."""
    fast = [i for i in cards if gpus[i].get("kind") != "integrated" or gpus[i].get("named")]
    return fast or cards


def _joined(reasons: dict[int, str | None]) -> str:
    return ", and ".join(dict.fromkeys(filter(None, reasons.values())))
