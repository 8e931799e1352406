"""How a platform's files are divided among packages for NuGet, npm and Maven."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from llamaship.config.project import Project
from llamaship.config.schema import Platform
from llamaship.package.flat import FlatFiles, flatten
from llamaship.package.release import PlatformRelease
from llamaship.package.semver import semver
from llamaship.tables.backends import BACKENDS

# NuGet's gallery takes about 250 MB. npm's registry takes about as much of base64, which is a third
# longer. libggml joins the pieces.
LARGEST_PIECE = 170_000_000
_IN_EVERY_INSTALL = ("cpu", *(row.name for row in BACKENDS.values() if row.is_default))


@dataclass(frozen=True)
class Offer:
    """One package, whatever the ecosystem."""

    name: str
    version: str
    description: str
    platform: Platform
    parts: tuple[str, ...]
    files: FlatFiles
    licenses: bytes
    # The package that this one adds a GPU module to, or else those that add to this one.
    base: str | None = None
    additions: Sequence[str] = ()
    # The packages with the rest of its module.
    further_pieces: Sequence[str] = ()


def offers(project: Project, release: PlatformRelease) -> list[Offer]:
    """The one with the core comes first."""
    entries = [checked.entry for checked in release.variants]
    usual = [entry for entry in entries if entry.backend in _IN_EVERY_INSTALL]
    parts = ("core", *(entry.part for entry in usual))
    files = flatten((release.parts[part] for part in parts), project.package)
    source = f"llama.cpp {project.source.commit[:9]} for {release.platform.name}"
    base = Offer(
        name=f"{project.name}-{release.platform.name}",
        version=semver(project.matrix.version),
        description=f"The libraries of {source}",
        platform=release.platform,
        parts=parts,
        files=files,
        licenses=files.licenses,
    )
    additions = []
    for entry in entries:
        if entry not in usual and project.matrix.packages.includes(entry.variant):
            files = flatten([release.parts[entry.part]], project.package)
            addition = replace(
                base,
                name=f"{base.name}-{entry.variant}",
                description=f"The GPU module {entry.variant} of {source}",
                parts=(entry.part,),
                files=files,
                licenses=files.licenses,
                base=base.name,
            )
            additions.append(addition)
    pieces = [piece for addition in additions for piece in _in_pieces(addition)]
    return [replace(base, additions=[addition.name for addition in additions]), *pieces]


def _in_pieces(offer: Offer) -> Iterator[Offer]:
    others = dict(offer.files.contents)
    module = max(others, key=lambda name: len(others[name]))
    if len(others[module]) <= LARGEST_PIECE:
        yield offer
        return
    data = others.pop(module)
    first, *rest = (
        {f"{module}.piece{number}": data[start : start + LARGEST_PIECE]}
        for number, start in enumerate(range(0, len(data), LARGEST_PIECE), 1)
    )
    further = [
        replace(offer, name=f"{offer.name}-piece{number}", files=FlatFiles(piece, {}))
        for number, piece in enumerate(rest, 2)
    ]
    names = [piece.name for piece in further]
    yield replace(offer, files=FlatFiles(others | first, offer.files.modes), further_pieces=names)
    yield from further
