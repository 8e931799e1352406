"""Which wheel of the matrix each variant goes into."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from llamaship.config.project import Project
from llamaship.config.schema import Wheel
from llamaship.config.variants import TOOLS, Variant
from llamaship.errors import InputError


@dataclass(frozen=True)
class WheelContents:
    """A wheel's own variants, and the wheels that hold the rest of those it lists."""

    variants: list[str] = field(default_factory=list)
    requires: list[str] = field(default_factory=list)


def owner(wheels: Sequence[Wheel], variant: Variant) -> Wheel | None:
    """A file belongs to one wheel, so each variant goes to the shortest list that names it."""
    return min(
        _wheels_with(wheels, variant),
        key=lambda wheel: (wheel.variants is None, len(wheel.variants or ())),
        default=None,
    )


def _wheels_with(wheels: Sequence[Wheel], variant: Variant) -> list[Wheel]:
    return [
        wheel
        for wheel in wheels
        if (not variant.gpu if wheel.variants is None else variant.name in wheel.variants)
    ]


def assign_wheels(wheels: Sequence[Wheel], variants: Iterable[Variant]) -> dict[str, WheelContents]:
    contents: dict[str, WheelContents] = {}
    for variant in variants:
        if (own := owner(wheels, variant)) is None:
            raise InputError(f"no wheel of the matrix takes {variant.name}; list it under `wheels`")
        for wheel in _wheels_with(wheels, variant):
            content = contents.setdefault(wheel.name, WheelContents())
            if wheel is own:
                content.variants.append(variant.name)
            elif own.name not in content.requires:
                content.requires.append(own.name)
    return contents


def widest_cpu_wheel(wheels: Sequence[Wheel], variants: Sequence[Variant]) -> list[str]:
    """A GPU module needs a CPU module beside it, on whichever CPU the user has."""
    counts = Counter(w.name for v in variants if not v.gpu for w in _wheels_with(wheels, v))
    return [name for name, _ in counts.most_common(1)]


def extras(project: Project) -> list[str]:
    """Also those that were not packed: pip only warns of an unknown extra, and installs nothing.
    The loader's wheel is then the same for every platform, too."""
    return list(dict.fromkeys([*(wheel.name for wheel in project.matrix.wheels), TOOLS]))
