"""The table by which the shim chooses a CPU module. Its lines, with words set apart by one space:

    cpu-rules 1 RELEASE VERSION CORE-HASH VARIABLE
    flag NAME cpuid LEAF SUBLEAF REGISTER BIT XCR0-BITS | hwcap WORD BIT | sysctl NAME | always

and for each variant, the best first:

    variant NAME FILE
    needs FLAG...
    fault +WITH... -WITHOUT... !SVE-BITS... : REASON
    end
"""

from collections.abc import Iterator

from llamaship.artifacts.component import module_file
from llamaship.config.project import Project
from llamaship.config.schema import Platform
from llamaship.loader import _host

_LONGEST_REASON = 500


def cpu_rules(project: Project, core: str) -> bytes:
    variable = f"{project.package.upper()}_CPU"
    lines = [f"cpu-rules 1 {project.name} {project.matrix.version} {core} {variable}"]
    lines += [f"flag {flag} {how}" for flag, how in _flags(project.platform)]
    for variant in reversed(project.variants_of(project.platform)):
        lines.append(f"variant {variant.name} {module_file(variant)}")
        lines.append(" ".join(["needs", *variant.needs]))
        for fault in variant.known_faults:
            conditions = dict.fromkeys(
                (
                    *(f"+{flag}" for flag in fault.with_flags),
                    *(f"-{flag}" for flag in fault.without_flags),
                    *(f"!{bits}" for bits in fault.sve_bits_other_than),
                )
            )
            reason = " ".join(fault.reason.split())[:_LONGEST_REASON]
            lines.append(" ".join(["fault", *conditions, ":", reason]))
        lines.append("end")
    return "\n".join([*lines, ""]).encode()


def _flags(platform: Platform) -> Iterator[tuple[str, str]]:
    """From the tables that the loader reads."""
    if platform.arch == "x86_64":
        for (leaf, subleaf, register, state), bits in _host.X86.items():
            for flag, bit in bits.items():
                yield flag, f"cpuid {leaf} {subleaf} {register} {bit} {state}"
    elif platform.os == "macos":
        yield from ((flag, "always") for flag in _host.EVERY_MAC)
        for flag, name in _host.APPLE.items():
            yield flag, f"sysctl {_host.APPLE_PREFIX}{name}"
    else:
        for word, bits in enumerate((_host.HWCAP, _host.HWCAP2)):
            yield from ((flag, f"hwcap {word} {bit}") for flag, bit in bits.items())
