"""The files of a site that change when a release is added or yanked."""

from collections.abc import Sequence
from html import escape

from llamaship.loader._binding.llama_cpp import DISTRIBUTION
from llamaship.loader._fetch.site import INDEX
from llamaship.publish.catalog import Catalog, Release, VariantFile, Wheel
from llamaship.publish.constraints import constraints_files
from llamaship.publish.flat import address_lists
from llamaship.publish.home import STYLE, home_section

HOME = "index.html"
GENERATOR = '<meta name="generator" content="llamaship">'
# The same once more, from which a damaged one is restored.
BACKUP = "releases.backup.json"


def pages(catalog: Catalog, url: str) -> dict[str, bytes]:
    """In the order of writing. A release's loader comes last, as an install starts from it."""
    names = {release.name for release in catalog.releases}
    # uv asks no other index for a name that has a page here, even an empty one.
    links: dict[str, list[str]] = {name: [] for r in catalog.releases for name in r.distributions}
    for release in catalog.releases:
        for wheel in release.wheels:
            links[wheel.distribution].append(_link(release, wheel))
        for file in release.variants:
            links[file.distribution].append(_link(release, file))
    texts = dict.fromkeys((INDEX, BACKUP), catalog.model_dump_json(indent=1) + "\n")
    for name in sorted(links, key=lambda name: (name in names or name == DISTRIBUTION, name)):
        texts[f"simple/{name}/index.html"] = _page(f"Links for {name}", links[name])
    projects = [f'<a href="{name}/">{name}</a><br>' for name in sorted(links)]
    texts["simple/index.html"] = _page("Simple index", projects)
    home = []
    for name in sorted(names):
        own = [release for release in catalog.releases if release.name == name]
        texts |= constraints_files(own, url) | address_lists(own)
        home += home_section(own, url)
    texts[HOME] = _page("llama.cpp runtimes", home, STYLE)
    return {path: text.encode() for path, text in texts.items()}


def _page(title: str, lines: Sequence[str], style: str = "") -> str:
    head = f'<meta charset="utf-8">{GENERATOR}<meta name="pypi:repository-version" content="1.0">'
    start = (
        f'<!DOCTYPE html>\n<html lang="en"><head>{head}{style}<title>{title}</title></head><body>'
    )
    return "\n".join([start, f"<h1>{title}</h1>", *lines, "</body></html>\n"])


def _link(release: Release, file: Wheel | VariantFile) -> str:
    attributes = {
        "href": f"{release.url(file.name, '../..')}#sha256={file.sha256}",
        # Some installers take an empty value for no yank.
        "data-yanked": None if release.yanked is None else release.yanked or "no reason given",
    }
    if isinstance(file, Wheel):
        # pip would pass over the version that a constraint asks for, and report only a conflict.
        if file.distribution != DISTRIBUTION:
            attributes["data-requires-python"] = file.requires_python
        # PEP 714's name, and PEP 658's for older installers.
        for key in ("data-core-metadata", "data-dist-info-metadata"):
            attributes[key] = f"sha256={file.metadata_sha256}"
    listed = " ".join(f'{key}="{escape(text)}"' for key, text in attributes.items() if text)
    return f"<a {listed}>{escape(file.name.rpartition('/')[2])}</a><br>"
