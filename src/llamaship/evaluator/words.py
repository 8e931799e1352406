"""The words of each reason and each piece of advice. libggml reads them from share/rules.json."""

from llamaship.loader._find.installing import PLAIN_OFFER
from llamaship.loader._find.system import OTHER_LIBC, OTHER_SYSTEM
from llamaship.loader._release import NAME

WORDS = {
    # Why a variant is not used.
    "lacks_flags": "needs {flags}, which this CPU lacks or its OS has not enabled",
    "known_fault": "has a known fault on this machine: {reason}",
    "fault_of_unknown_width": "is avoided, as sve_bits is not known and {reason}",
    "not_forced": "is passed over, because {forced} is forced",
    "other_system": OTHER_SYSTEM,
    "other_libc": OTHER_LIBC,
    "unknown_backend": "is for {backend}, which this loader does not know; upgrade it",
    "not_arm64": "needs an arm64 process",
    "rosetta": "needs an arm64 process, and Rosetta translates this one; use an arm64 Python",
    "software_device": "does not take {card}, a software device, unless forced",
    "no_code": "has no code for {card} (compute capability {capability})",
    "no_target": "has no code for {card} ({target})",
    "old_driver": "needs {driver} for {card}, and this one has CUDA {found}",
    "no_driver": "needs {driver} for {card}, and there is none",
    "numbered_driver": "NVIDIA driver {number} or later (CUDA {api})",
    "some_driver": "an NVIDIA driver for CUDA {api} or later",
    "driver_problem": "cannot be used: {problem}",
    "fewer_cards": "serves fewer cards than {best}: it {reason}",
    "doubtful_driver": "gives way to {best}, as its toolkit has given wrong output on this driver",
    # Advice.
    "offer": PLAIN_OFFER,
    "slow_software": "{card} is a software device, and slower than the CPU module.",
    "unused": "{what} is not used: {cause}.",
    "unlisted": "This machine has {vendor} GPU, which is not used: {cause}.",
    "no_driver_lists_it": "no driver lists it. Install its Vulkan driver",
    "no_variant_in_use": "no variant in use serves it",
    "second_best": "{best} is used, because {cause}.",
    "force_another": "Set {prefix}_GPU={name} to use it instead.",
    "install": "To use it, install {things}.",
    "no_capability": "CUDA cannot judge it without its compute_capability.",
    "old_vulkan": "It has no driver for Vulkan 1.2; install or update one.",
    "no_variant_at_all": "No variant of this release serves it.",
}


def say(key: str, **values: object) -> str:
    return WORDS[key].format(release=NAME, prefix=NAME.upper().replace("-", "_"), **values)
