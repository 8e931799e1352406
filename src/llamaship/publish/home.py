"""The body of a site's home page: the ways to install, the packages and the releases."""

from collections.abc import Iterable, Sequence
from html import escape

from llamaship.loader._binding.llama_cpp import DISTRIBUTION
from llamaship.loader._binding.names import served
from llamaship.publish.catalog import Release, newest
from llamaship.publish.routes import Routes, first_answer, other_routes, python_routes

STYLE = """<meta name="viewport" content="width=device-width"><style>
:root { color-scheme: light dark; font: 16px/1.45 system-ui, sans-serif }
body { max-width: 60rem; margin: auto; padding: 0 1rem 2rem }
h4 { margin: 1rem 0 .3rem }
pre { margin: 0; padding: .6rem; background: #8882 }
pre { white-space: pre-wrap; overflow-wrap: anywhere }
table { display: block; overflow-x: auto; border-collapse: collapse }
th, td { padding: .3rem 1.2rem .3rem 0; text-align: left; vertical-align: top }
td { border-top: 1px solid #8886 }
</style>"""
_KINDS = {"flat": "Archives", "npm": "npm", "nuget": "NuGet", "maven": "Maven"}


def home_section(releases: Sequence[Release], url: str) -> list[str]:
    """For the releases of one name."""
    lines = [f"<h2>{releases[0].name}</h2>"]
    if current := newest(releases):
        lines += _routes("Python", python_routes(current, url) | first_answer(current, url))
        platform = f", on {current.flat[0].platform}" if current.flat else ""
        lines += _routes(f"Other languages{platform}", other_routes(current, url))
        lines += _packages(current)
    header = "Version", "llama.cpp", "Fits", "Extras", "Report"
    return [*lines, "<h3>Releases</h3>", *_table(header, map(_release_row, releases))]


def _routes(heading: str, routes: Routes) -> list[str]:
    blocks = (f"<h4>{title}</h4>\n<pre>{escape(text)}</pre>" for title, text in routes.items())
    return [f"<h3>{heading}</h3>", *blocks]


def _packages(release: Release) -> list[str]:
    """A GPU's package goes beside the one called cpu."""
    cells: dict[str, dict[str, list[str]]] = {}

    def add(platform: str, kind: str, file: str, label: str) -> None:
        link = _link(release.url(file, "."), label)
        cells.setdefault(platform, {}).setdefault(kind, []).append(link)

    for archive in release.flat:
        add(archive.platform, "flat", archive.name, archive.part.removeprefix("gpu-"))
    for package in release.packages:
        addition = package.name.removeprefix(f"{release.name}-{package.platform}-")
        add(package.platform, package.kind, package.file, "cpu" if package.has_core else addition)
    if not cells:
        return []
    kinds = [kind for kind in _KINDS if any(kind in own for own in cells.values())]
    rows = ([name, *(", ".join(own.get(k, ())) for k in kinds)] for name, own in cells.items())
    return [
        f"<h3>Packages of {release.version}</h3>",
        "<p>Take <i>cpu</i> for your platform. Each other one adds to it, with all its pieces.</p>",
        *_table(["Platform", *map(_KINDS.__getitem__, kinds)], rows),
    ]


def _release_row(release: Release) -> list[str]:
    version = _link(f"{release.folder}/{release.manifest.name}", release.version)
    if release.yanked is not None:
        version += escape(f" (yanked: {release.yanked})")
    bindings = (name.replace("==", " ") for name in served(release.binding, release.bindings))
    reports = (
        _link(f"{release.folder}/{file}", file.split("/")[-2] if "/" in file else "report")
        for file in release.reports
    )
    return [
        version,
        release.commit[:9],
        escape(", ".join(bindings)),
        escape(" ".join(_extras(release))),
        ", ".join(reports),
    ]


def _table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> list[str]:
    lines = ["".join(f"<th>{title}</th>" for title in header)]
    lines += ["".join(f"<td>{cell}</td>" for cell in row) for row in rows]
    return ["<table>", *(f"<tr>{line}</tr>" for line in lines), "</table>"]


def _link(address: str, text: str) -> str:
    return f'<a href="{escape(address)}">{escape(text)}</a>'


def _extras(release: Release) -> list[str]:
    names = dict.fromkeys(wheel.distribution for wheel in release.wheels)
    others = (release.name, f"{release.name}-core", DISTRIBUTION)
    return [f"[{name.removeprefix(f'{release.name}-')}]" for name in names if name not in others]
