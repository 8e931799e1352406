"""Which CPU variant a host gets, and why not the others."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from llamaship.evaluator.records import Candidate, Fault, Host
from llamaship.evaluator.words import say


class Choice(NamedTuple):
    # In order of preference.
    usable: list[str]
    # Each other variant's reason.
    rejected: dict[str, str]

    @property
    def cpu(self) -> str | None:
        return self.usable[0] if self.usable else None


def choose(
    host: Host,
    candidates: Iterable[Candidate],
    forced: str | None = None,
    broken: Mapping[str, str] | None = None,
    tuned: str | None = None,
) -> Choice:
    """`broken` holds the variants that are known not to work here, with the reason. `tuned` is the
    one that was timed as the fastest."""

    def order(candidate: Candidate) -> tuple[bool, bool, int, str]:
        name = candidate["name"]
        return name != tuned, is_slower(host, candidate), -candidate["rank"], name

    usable = []
    rejected = {}
    for candidate in sorted(candidates, key=order):
        name = candidate["name"]
        reason = rejection(host, candidate) or (broken or {}).get(name)
        if not reason and forced not in (None, name):
            reason = say("not_forced", forced=forced)
        if reason:
            rejected[name] = reason
        else:
            usable.append(name)
    return Choice(usable, rejected)


def is_slower(host: Host, candidate: Candidate) -> bool:
    cpu = f"{host.get('cpu_id')}-"
    return any(cpu.startswith(f"{start}-") for start in candidate.get("slower_on", ()))


def rejection(host: Host, candidate: Candidate) -> str | None:
    flags = set(host["cpu_flags"])
    if missing := [flag for flag in candidate["needs"] if flag not in flags]:
        return say("lacks_flags", flags=", ".join(missing))
    for fault in candidate["known_faults"]:
        if _strikes(fault, flags, host.get("sve_bits")):
            if fault["sve_bits_other_than"] and not host.get("sve_bits"):
                return say("fault_of_unknown_width", reason=fault["reason"])
            return say("known_fault", reason=fault["reason"])
    return None


def _strikes(fault: Fault, flags: set[str], sve_bits: int | None) -> bool:
    return (
        flags.issuperset(fault["with_flags"])
        and flags.isdisjoint(fault["without_flags"])
        and sve_bits not in fault["sve_bits_other_than"]
    )
