"""The body of a site's home page: the lines to paste for each installer, and the releases."""

import shlex
from collections.abc import Sequence
from html import escape

from llamaship.loader._binding.llama_cpp import DISTRIBUTION
from llamaship.loader._binding.names import served
from llamaship.publish.catalog import Release, newest


def home_section(releases: Sequence[Release], url: str) -> list[str]:
    """For the releases of one name."""
    lines = [f"<h2>{releases[0].name}</h2>"]
    if current := newest(releases):
        for title, commands in _recipes(current, url).items():
            text = "\n".join(map(shlex.join, commands))
            lines += [f"<h3>{title}</h3>", f"<pre>{escape(text)}</pre>"]
    lines += ["<h3>Releases</h3>", "<ul>"]
    for release in releases:
        bindings = served(release.binding, release.bindings)
        facts = [
            f"llama.cpp {release.commit[:9]}",
            *(f"for {binding.replace('==', ' ')}" for binding in bindings),
            f"with {' '.join(_extras(release))}",
            None if release.yanked is None else f"yanked: {release.yanked}",
        ]
        link = escape(f"{release.folder}/{release.manifest.name}")
        about = escape(", ".join(filter(None, facts)))
        lines.append(f'<li><a href="{link}">{release.version}</a>: {about}</li>')
    return [*lines, "</ul>"]


def _extras(release: Release) -> list[str]:
    names = dict.fromkeys(wheel.distribution for wheel in release.wheels)
    others = (release.name, f"{release.name}-core", DISTRIBUTION)
    return [f"[{name.removeprefix(f'{release.name}-')}]" for name in names if name not in others]


def _recipes(release: Release, url: str) -> dict[str, list[list[str]]]:
    name = release.name
    index = f"{url}/simple/"
    packed = list(dict.fromkeys(wheel.distribution for wheel in release.wheels))
    cpu = [one for one in packed if one in (name, f"{name}-core", f"{name}-cpu", f"{name}-metal")]
    wanted = DISTRIBUTION if release.binding else f"{name}[cpu]"
    pinned = ["-c", f"{url}/constraints/{name}/{DISTRIBUTION if release.binding else 'latest'}.txt"]
    for_gpu = [name, "install", "--from", url]
    recipes = {
        "pip": [["pip", "install", *pinned, wanted], for_gpu],
        "uv pip": [
            ["uv", "pip", "install", *pinned, wanted],
            ["uv", "run", "--no-project", *for_gpu],
        ],
        "A uv project": [
            ["uv", "add", "--index", f"{name}={index}", wanted],
            ["uv", "run", *for_gpu],
        ],
        # Poetry takes a name from that source only if it is told so for that name.
        "A Poetry project": [
            ["poetry", "source", "add", "--priority=explicit", name, index],
            ["poetry", "add", "--source", name, *_with_marker(cpu), *_binding(release)],
            ["poetry", "run", *for_gpu],
        ],
    }
    if release.variants:
        preview = ["--preview-features", "wheel-variants", "--index", index]
        command = ["uv", "pip", "install", *preview, wanted if release.binding else name]
        recipes["uv pip, which picks the CUDA version"] = [command]
    return recipes


def _with_marker(names: Sequence[str]) -> list[str]:
    apple = 'sys_platform == "darwin" and platform_machine == "arm64"'
    return [f"{name}; {apple}" if name.endswith("-metal") else name for name in names]


def _binding(release: Release) -> list[str]:
    return [DISTRIBUTION] if release.binding else []
