"""Replaces the release in dist/. While manifest.json is there, all that it lists is too."""

import contextlib
import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from llamaship.artifacts.manifest import MANIFEST
from llamaship.artifacts.switch import Switch
from llamaship.cache import digest, folder_hashes, locked, write_atomically
from llamaship.errors import InputError
from llamaship.progress import Progress

SITE = "site"
FORMAT_VERSION = 1
# While files are being swapped, lists all that a release has put or may have put there.
_UNFINISHED = ".unfinished.json"


def released_files(dist: Path) -> set[str]:
    """What the next release may remove. Raises if dist/ cannot take one."""
    if dist.exists() and not dist.is_dir():
        raise InputError(f"{dist} is a file; move it away")
    names = set()
    for path in (dist / MANIFEST, dist / _UNFINISHED):
        try:
            names |= {file["name"] for file in json.loads(path.read_bytes())["files"]}
        except FileNotFoundError:
            continue
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is damaged or not llamaship's; move it away") from None
    return names


@contextlib.contextmanager
def replacing(
    dist: Path,
    about: Mapping[str, object],
    locks: Path,
    progress: Progress,
    then: Callable[[], None] = lambda: None,
) -> Iterator[Path]:
    """Yields an empty folder to fill, inside dist/ because that may be a mount point.

    `about` goes into the manifest as it is afterwards. `then` finds the release in place, before
    another run can replace it.
    """
    with locked(locks / f"{digest(str(dist.resolve()))[:16]}.lock", progress, f"{dist.name}/"):
        old = released_files(dist)
        with Switch(dist) as switch:
            new = switch.scratch()
            yield new
            hashes = folder_hashes(new)
            files = [
                {"name": name, "size": (new / name).stat().st_size, "sha256": sha256}
                for name, sha256 in hashes.items()
            ]
            manifest = {"format_version": FORMAT_VERSION, **about, "files": files}
            write_atomically(new / MANIFEST, json.dumps(manifest, indent=1) + "\n")
            ours = [{"name": name} for name in old | hashes.keys()]
            write_atomically(switch.replace(_UNFINISHED), json.dumps({"files": ours}))
            # By what is there, since a name in a manifest could lead out of the folder.
            present = {path.relative_to(dist).as_posix() for path in dist.rglob("*")}
            for name in [MANIFEST, *sorted(old & present - hashes.keys())]:
                switch.remove(name)
            for name in [*hashes, MANIFEST]:
                (new / name).replace(switch.replace(name))
        (dist / _UNFINISHED).unlink()
        then()
