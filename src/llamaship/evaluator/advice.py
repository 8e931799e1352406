"""What to tell someone whose GPU goes unused: the cause and the cure."""

from collections.abc import Iterator, Sequence

from llamaship.evaluator.cuda import driver_name, least_driver
from llamaship.evaluator.gpu import EVERY_CARD, choose_gpu, not_arm64
from llamaship.evaluator.records import Card, Failures, GpuCandidate, Host
from llamaship.evaluator.words import say
from llamaship.loader._find.system import version
from llamaship.tables.backends import BACKENDS, VENDOR_TITLES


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
    lines = _Adviser(host, installed, offered, forced, failed or {}).lines()
    return " ".join(dict.fromkeys(lines)) or None


def _is_wanted(card: Card) -> bool:
    return card.get("kind") != "software" or bool(card.get("named"))


def _offer(candidate: GpuCandidate) -> str:
    return say("offer", extra=candidate["extra"])


class _Adviser:
    def __init__(
        self,
        host: Host,
        installed: Sequence[GpuCandidate],
        offered: Sequence[GpuCandidate],
        forced: str | None,
        failed: Failures,
    ) -> None:
        self._host = host
        self._cards = host.get("gpus", [])
        self._installed = installed
        self._backends = {candidate["name"]: candidate["backend"] for candidate in installed}
        self._others = [other for other in offered if other["name"] not in self._backends]
        self._forced = forced
        self._failed = failed
        self._choice = choose_gpu(host, installed, forced, failed)
        self._silent_drivers = [*host.get("faulty_drivers", ()), *host.get("unasked_drivers", ())]

    def lines(self) -> Iterator[str]:
        if self._choice.gpu and self._choice.gpu == self._forced:
            yield from self._on_forced_variant(self._choice.gpu)
            return
        yield from self._on_drivers()
        yield from self._on_unlisted_devices()
        for index, card in enumerate(self._cards):
            if _is_wanted(card):
                yield from self._on_card(index)

    def _on_forced_variant(self, name: str) -> Iterator[str]:
        """The user has ruled the other variants out, but not this one's cards."""
        for index in self._choice.cards:
            if not _is_wanted(self._cards[index]):
                yield say("slow_software", card=self._cards[index]["name"])
                return
        for index, reason in self._choice.reasons[name].items():
            if reason and _is_wanted(self._cards[index]):
                yield say("unused", what=self._cards[index]["name"], cause=f"{name} {reason}")

    def _on_drivers(self) -> Iterator[str]:
        for name in self._silent_drivers:
            if name in BACKENDS and (BACKENDS[name].vendor or not self._choice.gpu):
                cause = self._host.get("gpu_problems", {}).get(name, "")
                yield say("unused", what=BACKENDS[name].title, cause=cause)

    def _on_unlisted_devices(self) -> Iterator[str]:
        offered = {other["backend"] for other in self._others}
        rows = [
            row
            for row in BACKENDS.values()
            if row.name in self._backends.values()
            or (row.name in offered and not row.is_listed_by_toolkit)
        ]
        used = [self._cards[index] for index in self._choice.cards]
        # From its device file alone, a GPU of Intel's or AMD's may be the processor's own.
        minor = {"intel"} if used else set()
        minor |= {"amd" for card in used if card.get("kind") != "integrated"}
        listed = {card["vendor"] for card in self._cards}
        for vendor in self._host.get("gpu_signs", ()):
            backend = next((row.name for row in rows if row.vendor in (vendor, None)), None)
            if backend and vendor not in listed | minor and backend not in self._silent_drivers:
                cause = self._host.get("gpu_problems", {}).get(backend, say("no_driver_lists_it"))
                yield say("unlisted", vendor=VENDOR_TITLES[vendor], cause=cause)

    def _on_card(self, index: int) -> Iterator[str]:
        card = self._cards[index]
        best = self._choice.gpu
        causes = self._causes(index)
        if best and index in self._choice.cards:
            # It is in use, but perhaps not by the variant that the user would expect.
            for name, cause in causes.items():
                if name in self._failed or self._backends[name] != self._backends[best]:
                    yield say("second_best", best=best, cause=cause)
        elif not (best and card.get("kind") == "integrated"):
            cause = "; ".join(causes.values()) or say("no_variant_in_use")
            cure = "" if self._is_waiting(index) else self._cure(index)
            yield f"{say('unused', what=card['name'], cause=cause)} {cure}".strip()

    def _causes(self, index: int) -> dict[str, str]:
        reasons = {name: self._reason(name, index) for name in self._choice.reasons}
        return {name: f"{name} {reason}" for name, reason in reasons.items() if reason}

    def _reason(self, name: str, index: int) -> str | None:
        """Also for a card of the variant's vendor that only another backend lists."""
        backend = BACKENDS[self._backends[name]]
        problem = self._host.get("gpu_problems", {}).get(backend.name)
        is_untold = backend.is_listed_by_toolkit and backend.name not in self._silent_drivers
        if problem and is_untold and backend.vendor == self._cards[index]["vendor"]:
            return say("driver_problem", problem=problem)
        return self._choice.reasons[name].get(index)

    def _is_waiting(self, index: int) -> bool:
        """A variant needs a library, or a self-test that could not finish. No extra would help."""
        return any(
            failures.get(key, "").startswith("needs")
            for failures in self._failed.values()
            for key in (EVERY_CARD, str(index))
        )

    def _cure(self, index: int) -> str:
        card = self._cards[index]
        choice = self._choice
        able = [name for name, why in choice.reasons.items() if why.get(index, "") is None]
        better = choose_gpu(self._host, self._others)
        if index not in better.cards or (able and len(better.cards) <= len(choice.cards)):
            if able:
                return say("force_another", name=able[0])
            better = choose_gpu({**self._host, "gpus": [card]}, self._others)
        things = [_offer(other) for other in self._others if other["name"] == better.gpu]
        if update := self._newer_driver(card, self._installed):
            things.append(driver_name(update[0]))
        elif not things and (update := self._newer_driver(card, self._others)):
            things.append(f"{driver_name(update[0])} and {_offer(update[1])}")
        if things:
            return say("install", things=", or install ".join(things))
        return "" if self._causes(index) else self._why_no_cure(card)

    def _newer_driver(
        self, card: Card, candidates: Sequence[GpuCandidate]
    ) -> tuple[tuple[int, int], GpuCandidate] | None:
        """The smallest update that would let one of the candidates serve the card."""
        driver = self._host.get("cuda_driver")
        needs = [(least_driver(code, card), c) for c in candidates if (code := c.get("cuda"))]
        later = [(least, c) for least, c in needs if least and least > version(driver or "0")]
        # With no driver at all, the oldest that would do may be older than the card.
        pick = min if driver else max
        return pick(later, key=lambda pair: pair[0]) if later else None

    def _why_no_cure(self, card: Card) -> str:
        if card["vendor"] == "nvidia" and not card.get("compute_capability"):
            return say("no_capability")
        if card["vendor"] == "apple" and (translated := not_arm64(self._host)):
            return f"Metal {translated}."
        return say("old_vulkan" if card.get("vulkan") is False else "no_variant_at_all")
