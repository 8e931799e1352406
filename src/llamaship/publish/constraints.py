"""The files for `pip install -c`, which bind each of our names so that no index can supply it."""

from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from llamaship.loader._binding.llama_cpp import DISTRIBUTION
from llamaship.publish.catalog import Release, Wheel, newest
from llamaship.tables.architectures import ARCHITECTURES
from llamaship.tables.systems import SYSTEMS

# No public index takes a local version.
_UNPUBLISHED = "==0+not.published"
# pip finds this false. uv has no `in` for extras, and passes over the marker.
_ONLY_UV = '"uv" in extra'


def constraints_files(releases: Sequence[Release], url: str) -> dict[str, str]:
    """For the releases of one name."""
    texts = {}
    for release in releases:
        for wheel in release.wheels:
            if wheel.distribution in (release.name, DISTRIBUTION):
                texts[_requirement_file(release, wheel)] = _direct(release, wheel, url) + "\n"
    for label, one, names in _choices(releases):
        for suffix, other in (("", "musllinux"), ("-musl", "manylinux")):
            lines = [f"# {one.label if one else 'Every release is yanked.'}"]
            for name in sorted(names):
                lines += _lines(one, name, other, url, for_binding=label.startswith(DISTRIBUTION))
            texts[f"constraints/{releases[0].name}/{label}{suffix}.txt"] = "\n".join([*lines, ""])
    return texts


def _choices(releases: Sequence[Release]) -> Iterator[tuple[str, Release | None, Iterable[str]]]:
    """Each file's label, its release, and the names that it binds."""
    groups = {"latest": list(releases)}
    # A script may ask for a wheel that only earlier or later releases have.
    every = {name for release in releases for name in release.distributions}
    for release in releases:
        yield release.version, release, (every - {DISTRIBUTION}) | set(release.distributions)
        for label in (DISTRIBUTION, f"{DISTRIBUTION}-{release.binding}") if release.binding else ():
            groups.setdefault(label, []).append(release)
    for label, group in groups.items():
        one = newest(group)
        yield label, one, (every - {DISTRIBUTION}) | set(one.distributions) if one else every


def _lines(
    release: Release | None, name: str, leave_out: str, url: str, *, for_binding: bool
) -> list[str]:
    wheels = [wheel for wheel in (release.wheels if release else ()) if wheel.distribution == name]
    wheels = [wheel for wheel in wheels if not wheel.platform_tag.startswith(leave_out)]
    if not release or not wheels:
        return [name + _UNPUBLISHED]
    # The loader and the binding have extras, on which an older pip fails if a constraint is a URL.
    if name == release.name or (name == DISTRIBUTION and for_binding):
        # To pip this is a requirement, which extras may build on; to uv, a constraint.
        return [f"-r {url}/{quote(_requirement_file(release, wheels[0]))}"]
    if name == DISTRIBUTION:
        return [
            f"--find-links {url}/simple/{DISTRIBUTION}/index.html",
            # Its version is local.
            f"{DISTRIBUTION}=={wheels[0].name.split('-')[1]}",
            # Not every command of uv's takes --find-links from this file.
            f"{_direct(release, wheels[0], url)} ; {_ONLY_UV}",
        ]
    # Any other machine gets the first, and refuses it. A lock for all machines can hold that.
    first, *others = wheels
    machines = [_machine(wheel) for wheel in others]
    elsewhere = (f'(sys_platform != "{s}" or platform_machine != "{m}")' for s, m in machines)
    lines = [" ; ".join(filter(None, (_direct(release, first, url), " and ".join(elsewhere))))]
    for wheel, (system, machine) in zip(others, machines, strict=True):
        here = f'sys_platform == "{system}" and platform_machine == "{machine}"'
        lines.append(f"{_direct(release, wheel, url)} ; {here}")
    return lines


def _machine(wheel: Wheel) -> tuple[str, str]:
    tag = wheel.platform_tag
    system = next(row for row in SYSTEMS.values() if tag.startswith(row.in_wheels))
    machines = (row.machines[system.os] for row in ARCHITECTURES.values())
    return system.in_python, next(name for name in machines if tag.endswith(name.lower()))


def _direct(release: Release, wheel: Wheel, url: str) -> str:
    return f"{wheel.distribution} @ {release.url(wheel.name, url)}#sha256={wheel.sha256}"


def _requirement_file(release: Release, wheel: Wheel) -> str:
    folder = "bindings" if wheel.distribution == DISTRIBUTION else "loaders"
    return f"constraints/{release.name}/{folder}/{release.version}.txt"
