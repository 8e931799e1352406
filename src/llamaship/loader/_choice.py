"""Which variant a host gets, and why not the others. Pure: nothing here looks at this machine."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from ._types import Candidate, Fault, Host, Target


class Choice:
    """`usable` is in order of preference; `rejected` gives each other variant's reason."""

    __slots__ = ("rejected", "usable")

    def __init__(self, usable: list[str], rejected: dict[str, str]) -> None:
        self.usable = usable
        self.rejected = rejected

    @property
    def cpu(self) -> str | None:
        return self.usable[0] if self.usable else None


def choose(
    host: Host,
    candidates: Iterable[Candidate],
    forced: str | None = None,
    broken: Mapping[str, str] | None = None,
) -> Choice:
    """`broken` holds the variants that are known not to work here, with the reason."""
    usable = []
    rejected = {}
    for candidate in sorted(candidates, key=lambda c: (-c["rank"], c["name"])):
        name = candidate["name"]
        reason = rejection(host, candidate) or (broken or {}).get(name)
        if not reason and forced not in (None, name):
            reason = f"is passed over, because {forced} is forced"
        if reason:
            rejected[name] = reason
        else:
            usable.append(name)
    return Choice(usable, rejected)


def rejection(host: Host, candidate: Candidate) -> str | None:
    flags = set(host["cpu_flags"])
    if missing := [flag for flag in candidate["needs"] if flag not in flags]:
        return f"needs {', '.join(missing)}, which this CPU lacks or its OS has not enabled"
    for fault in candidate["known_faults"]:
        if _strikes(fault, flags, host.get("sve_bits")):
            if fault["sve_bits_other_than"] and not host.get("sve_bits"):
                return f"is avoided, as sve_bits is not known and {fault['reason']}"
            return f"has a known fault on this machine: {fault['reason']}"
    return None


def _strikes(fault: Fault, flags: set[str], sve_bits: int | None) -> bool:
    return (
        flags.issuperset(fault["with_flags"])
        and flags.isdisjoint(fault["without_flags"])
        and sve_bits not in fault["sve_bits_other_than"]
    )


def platform_mismatch(host: Host, target: Target) -> str | None:
    if host["os"] != target["os"]:
        return f"is for {target['os']}, not {host['os']}"
    if host["arch"] != target["arch"]:
        return f"is for {target['arch']}, not {host['arch']}"
    if target["libc"]:
        # A libc that is not named is glibc, and one without a version is recent.
        have = host.get("libc") or "glibc"
        (family, version) = _libc(have)
        (wanted, least) = _libc(target["libc"])
        if family != wanted or (version and version < least):
            return f"needs {target['libc']} or later, and this machine has {have}"
    return None


def _libc(text: str) -> tuple[str, list[int]]:
    family, _, version = text.partition(" ")
    return family, [int(part) for part in re.findall(r"[0-9]{1,9}", version)[:2]]


def version(text: str) -> tuple[int, int]:
    numbers = re.findall(r"[0-9]{1,9}", text)
    if not numbers:
        raise ValueError(f"{text[:40]!r} is not a version")
    return int(numbers[0]), int(numbers[1]) if numbers[1:] else 0
