"""npm packages. The folder of a platform's is a flat runtime, and a GPU module's lies beside it."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from llamaship.artifacts.archives import write_tar
from llamaship.artifacts.descriptors import roles
from llamaship.config.project import Project
from llamaship.loader._find.layout import CORE, flat_name
from llamaship.package.flat import LEVEL, FlatFiles
from llamaship.package.offers import Offer

_LIBRARIES = ("llama", "mtmd", "shim")
_LICENSE = "LICENSE.txt"


def write_npm(path: Path, offer: Offer, project: Project) -> None:
    platform = offer.platform
    metadata: dict[str, object] = {
        "name": offer.name,
        "version": offer.version,
        "description": offer.description,
        "license": f"SEE LICENSE IN {_LICENSE}",
        "os": [platform.system.in_python],
        "cpu": [platform.architecture.short_name],
        # Elsewhere npm finds no libc, and would refuse a package that names one.
        **({"libc": [platform.system.name]} if platform.os == "linux" else {}),
        # Yarn would otherwise leave the libraries inside a zip file.
        "preferUnplugged": True,
    }
    if offer.further_pieces:
        metadata["dependencies"] = dict.fromkeys(offer.further_pieces, offer.version)
    # Optional, or npm would take them from any registry. pnpm links a peer beside the package.
    if peers := [offer.base] if offer.base else offer.additions:
        metadata |= _optional_peers(peers, offer.version)
    texts: Mapping[str, str] = {}
    if not offer.base:
        names = roles(project, platform)
        names = {role: flat_name(name, project.package) for role, name in names.items()}
        metadata |= {"main": "index.js", "types": "index.d.ts"}
        # A client makes these executable, whatever has become of the modes in the archive.
        metadata["bin"] = {f"{project.name}-runner": names["runner"]}
        texts = _entry_files(offer.name, project, names)
    texts = {**texts, "package.json": json.dumps(metadata, indent=2) + "\n"}
    own = {name: text.encode() for name, text in texts.items()} | {_LICENSE: offer.licenses}
    whole = FlatFiles({**offer.files.contents, **own}, offer.files.modes).under("package")
    write_tar(path, whole.contents, mode=whole.mode, level=LEVEL)


def _optional_peers(names: Sequence[str], version: str) -> dict[str, object]:
    return {
        "peerDependencies": dict.fromkeys(names, version),
        "peerDependenciesMeta": {name: {"optional": True} for name in names},
    }


def _entry_files(name: str, project: Project, files: Mapping[str, str]) -> dict[str, str]:
    about = {
        "name": name,
        "commit": project.source.commit,
        "needed": [*files.values(), flat_name(CORE, project.package)],
        **{role: files[role] for role in _LIBRARIES},
    }
    script = Path(__file__).with_name("npm_index.js").read_text("utf-8")
    exports = "commit", "dir", *_LIBRARIES
    return {
        "index.js": script.replace("ABOUT", json.dumps(about, indent=2)),
        "index.d.ts": "".join(f"export const {export}: string;\n" for export in exports),
    }
