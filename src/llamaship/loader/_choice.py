"""Which variant a host gets, and why not the others. Pure: nothing here looks at this machine."""

from __future__ import annotations

import re

from ._release import NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from ._types import Candidate, Fault, Host, Target


# The words of each reason. The libraries' own choice reads them from share/rules.json.
WORDS = {
    "lacks_flags": "needs {flags}, which this CPU lacks or its OS has not enabled",
    "known_fault": "has a known fault on this machine: {reason}",
    "fault_of_unknown_width": "is avoided, as sve_bits is not known and {reason}",
    "not_forced": "is passed over, because {forced} is forced",
    "other_system": "is for {wanted}, not {found}",
    "other_libc": "needs {wanted} or later, and this machine has {found}",
    "other_core": "was tested with another build of the core; reinstall both",
    "did_not_load": "did not load: {problem}",
    "testing": "{release} is testing {name}{where} before its first use, for up to {seconds} s. "
    "The result is kept. {prefix}_SELFTEST=skip skips the test, and a number there limits it.",
    "untested": "needs a self-test{where}, which {problem} (the next start tries again; "
    "{prefix}_SELFTEST takes its time limit in seconds, or skip)",
    "failed_selftest": "failed its self-test{where}: it {problem} "
    "(`{release} selftest` tries again, and so does {prefix}_SELFTEST=again)",
    "bad_selftest": "{prefix}_SELFTEST must be skip, again or a number of seconds up to 3600, "
    "not {value}",
    "unknown_backend": "is for {backend}, which this loader does not know; upgrade it",
    "not_arm64": "needs an arm64 process",
    "rosetta": "needs an arm64 process, and Rosetta translates this one; use an arm64 Python",
    "software_device": "does not take {card}, a software device, unless forced",
    "no_code": "has no code for {card} (compute capability {capability})",
    "old_driver": "needs {driver} for {card}, and this one has CUDA {found}",
    "no_driver": "needs {driver} for {card}, and there is none",
    "numbered_driver": "NVIDIA driver {number} or later (CUDA {api})",
    "some_driver": "an NVIDIA driver for CUDA {api} or later",
    "driver_problem": "cannot be used: {problem}",
    "driver_died": "asked for its cards, {library} {problem}. Check the driver",
    "fewer_cards": "serves fewer cards than {best}: it {reason}",
    "lacks_libraries": "needs {libraries}, which no NVIDIA wheel or CUDA toolkit here has; "
    "set CUDA_HOME, or get them with {extra}",
    "damaged": "these files are damaged, missing or not as released: {files}. "
    "Reinstall the runtime, or fetch it again.",
    "bad_thread_limit": "{prefix}_THREAD_LIMIT must be a number from 1 to 9999, not {value}",
    "bad_timeout": "{prefix}_GPU_TIMEOUT must be a number of seconds up to 3600, not {value}",
}


def say(key: str, **values: object) -> str:
    return WORDS[key].format(release=NAME, prefix=NAME.upper().replace("-", "_"), **values)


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


def platform_mismatch(host: Host, target: Target) -> str | None:
    if host["os"] != target["os"]:
        return say("other_system", wanted=target["os"], found=host["os"])
    if host["arch"] != target["arch"]:
        return say("other_system", wanted=target["arch"], found=host["arch"])
    if target["libc"]:
        # A libc that is not named is glibc, and one without a version is recent.
        have = host.get("libc") or "glibc"
        (family, version) = _libc(have)
        (wanted, least) = _libc(target["libc"])
        if family != wanted or (version and version < least):
            return say("other_libc", wanted=target["libc"], found=have)
    return None


def _libc(text: str) -> tuple[str, list[int]]:
    family, _, version = text.partition(" ")
    return family, [int(part) for part in re.findall(r"[0-9]{1,9}", version)[:2]]


def version(text: str) -> tuple[int, int]:
    numbers = re.findall(r"[0-9]{1,9}", text)
    if not numbers:
        raise ValueError(f"{text[:40]!r} is not a version")
    return int(numbers[0]), int(numbers[1]) if numbers[1:] else 0
