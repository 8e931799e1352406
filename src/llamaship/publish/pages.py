"""The files of a site that change when a release is added or yanked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from urllib.parse import quote

from llamaship.loader._binding.llama_cpp import DISTRIBUTION
from llamaship.loader._binding.names import served
from llamaship.loader._fetch.site import INDEX
from llamaship.publish.catalog import Catalog, Release, Wheel, newest
from llamaship.publish.flat import address_lists

HOME = "index.html"
GENERATOR = '<meta name="generator" content="llamaship">'
# By the start and the end of a wheel's platform tag.
_SYSTEMS = {"manylinux": "linux", "musllinux": "linux", "win": "win32", "macosx": "darwin"}
_MACHINES = {"amd64": "AMD64", "x86_64": "x86_64", "aarch64": "aarch64", "arm64": "arm64"}
# No public index takes a local version.
_UNPUBLISHED = "==0+not.published"


def pages(catalog: Catalog, url: str) -> dict[str, bytes]:
    """In the order of writing. A release's loader comes last, as an install starts from it."""
    links: dict[str, list[str]] = defaultdict(list)
    names = {release.name for release in catalog.releases}
    for release in catalog.releases:
        for wheel in release.wheels:
            links[wheel.distribution].append(_link(release, wheel))
    texts = {INDEX: catalog.model_dump_json(indent=1) + "\n"}
    for name in sorted(links, key=lambda name: (name in names, name)):
        texts[f"simple/{name}/index.html"] = _page(f"Links for {name}", links[name])
    projects = [f'<a href="{name}/">{name}</a><br>' for name in sorted(links)]
    texts["simple/index.html"] = _page("Simple index", projects)
    for name in sorted(names):
        own = [release for release in catalog.releases if release.name == name]
        for release in own:
            loaders = [_direct(release, w, url) for w in release.wheels if w.distribution == name]
            texts[_loader_file(release)] = "\n".join([*loaders, ""])
        for label, one, bound in _choices(own):
            for suffix, other in (("", "musllinux"), ("-musl", "manylinux")):
                text = _constraints(one, bound, other, url)
                texts[f"constraints/{name}/{label}{suffix}.txt"] = text
        texts |= address_lists(own)
    texts[HOME] = _page("llama.cpp runtimes", _overview(catalog, url))
    return {path: text.encode() for path, text in texts.items()}


def _choices(releases: Sequence[Release]) -> Iterator[tuple[str, Release | None, set[str]]]:
    """Each constraints file's label, its release, and the names that it binds."""
    groups = {"latest": list(releases)}
    for release in releases:
        yield release.version, release, set(release.distributions)
        if release.binding:
            groups.setdefault(f"{DISTRIBUTION}-{release.binding}", []).append(release)
    # A script may go on asking for a wheel that later releases have dropped.
    every = {name for release in releases for name in release.distributions}
    for label, group in groups.items():
        one = newest(group)
        yield label, one, (every - {DISTRIBUTION}) | set(one.distributions) if one else every


def _page(title: str, lines: Sequence[str]) -> str:
    head = f'<meta charset="utf-8">{GENERATOR}<meta name="pypi:repository-version" content="1.0">'
    start = f'<!DOCTYPE html>\n<html lang="en"><head>{head}<title>{title}</title></head><body>'
    return "\n".join([start, f"<h1>{title}</h1>", *lines, "</body></html>\n"])


def _link(release: Release, wheel: Wheel) -> str:
    attributes = {
        "href": f"{release.url(wheel.name, '../..')}#sha256={wheel.sha256}",
        "data-requires-python": wheel.requires_python,
        # PEP 714's name, and PEP 658's for older installers.
        "data-core-metadata": f"sha256={wheel.metadata_sha256}",
        "data-dist-info-metadata": f"sha256={wheel.metadata_sha256}",
        # Some installers take an empty value for no yank.
        "data-yanked": None if release.yanked is None else release.yanked or "no reason given",
    }
    listed = " ".join(f'{key}="{escape(text)}"' for key, text in attributes.items() if text)
    return f"<a {listed}>{escape(wheel.name)}</a><br>"


def _constraints(release: Release | None, names: Iterable[str], leave_out: str, url: str) -> str:
    """Binds each of our names to its file, or to nothing, so that no index can supply it."""
    lines = [f"# {release.label if release else 'Every release is yanked.'}"]
    for name in sorted(names):
        elsewhere: list[str] | None = []
        for wheel in release.wheels if release else ():
            tag = wheel.platform_tag
            if not release or wheel.distribution != name or tag.startswith(leave_out):
                continue
            if tag == "any" or elsewhere is None:
                lines += _for_any_machine(release, wheel, url)
                elsewhere = None
                continue
            system = next(text for start, text in _SYSTEMS.items() if tag.startswith(start))
            machine = next(text for end, text in _MACHINES.items() if tag.endswith(end))
            machine = machine.upper() if system == "win32" else machine
            here = f'sys_platform == "{system}" and platform_machine == "{machine}"'
            lines.append(f"{_direct(release, wheel, url)} ; {here}")
            elsewhere.append(f'(sys_platform != "{system}" or platform_machine != "{machine}")')
        if elsewhere is not None:
            lines.append(" ; ".join(filter(None, (name + _UNPUBLISHED, " and ".join(elsewhere)))))
    return "\n".join([*lines, ""])


def _for_any_machine(release: Release, wheel: Wheel, url: str) -> list[str]:
    """The loader and the binding have extras, on which pip fails if a constraint gives a URL."""
    if wheel.distribution == release.name:
        # To pip this is a requirement, which extras may build on; to uv, a constraint.
        return [f"-r {url}/{quote(_loader_file(release))}"]
    if wheel.distribution == DISTRIBUTION:
        # Its version is local.
        page = f"{url}/simple/{DISTRIBUTION}/index.html"
        return [f"--find-links {page}", f"{DISTRIBUTION}=={wheel.name.split('-')[1]}"]
    return [_direct(release, wheel, url)]


def _direct(release: Release, wheel: Wheel, url: str) -> str:
    return f"{wheel.distribution} @ {release.url(wheel.name, url)}#sha256={wheel.sha256}"


def _loader_file(release: Release) -> str:
    return f"constraints/{release.name}/loaders/{release.version}.txt"


def _overview(catalog: Catalog, url: str) -> list[str]:
    lines = []
    for name in sorted({release.name for release in catalog.releases}):
        command = f'pip install -c {url}/constraints/{name}/latest.txt "{name}[cpu]"'
        lines += [f"<h2>{name}</h2>", f"<pre>{escape(command)}</pre>", "<ul>"]
        for release in (r for r in catalog.releases if r.name == name):
            bindings = served(release.binding, release.bindings)
            facts = [
                f"llama.cpp {release.commit[:9]}",
                *(f"for {binding.replace('==', ' ')}" for binding in bindings),
                None if release.yanked is None else f"yanked: {release.yanked}",
            ]
            link = escape(f"{release.folder}/{release.manifest.name}")
            about = escape(", ".join(filter(None, facts)))
            lines.append(f'<li><a href="{link}">{release.version}</a>: {about}</li>')
        lines.append("</ul>")
    return lines
