"""Where the runtime in use came from, by what `fetch` or the installer recorded."""

from __future__ import annotations

import contextlib
import json
import os
import re
import sys

from .._messages.urls import without_login
from .._release import EXTRAS, NAME, SITE, VERSION
from .layout import OWN_FOLDER, PACKAGE, named_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FETCHED = "fetched.json"
# Where `publish --github` keeps a wheel.
_ASSET = r"https://github\.com/([\w-]+)/([\w.-]+)/releases/download/"


def _text(*path: str) -> str:
    with contextlib.suppress(OSError), open(os.path.join(*path), "rb") as file:
        return file.read().decode(errors="replace")
    return ""


def fetch_record(folder: str) -> dict[str, Any] | None:
    """None unless `fetch` made the folder, and its record is whole."""
    with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
        record: dict[str, Any] = json.loads(_text(folder, FETCHED))
        texts = [record[key] for key in ("site", "version", "manifest_sha256", "platform")]
        if all(isinstance(text, str) and text.isprintable() for text in texts + record["parts"]):
            return record
    return None


def _dist_info(wheel: str) -> str:
    """The folder in which the installer describes a wheel that lies beside this loader."""
    packages = os.path.dirname(OWN_FOLDER)
    return os.path.join(packages, f"{wheel.replace('-', '_')}-{VERSION}.dist-info")


def installed_wheels() -> list[str]:
    """Those that hold native code."""
    wheels = [f"{NAME}-{extra}" for extra in ("core", *EXTRAS)]
    return [wheel for wheel in wheels if os.path.isdir(_dist_info(wheel))]


def installed_descriptors(wheel: str) -> list[str]:
    """By their names in the tree."""
    listing = _text(_dist_info(wheel), "RECORD")
    return re.findall(rf"(?m)^{PACKAGE}/(components/[^,/]+\.json),", listing)


def installed_hash(wheel: str) -> str | None:
    """An installer records it only for a wheel that it was given by its address."""
    found = re.search(r'sha256(?:=|":\s*")(\w{64})', _text(_dist_info(wheel), "direct_url.json"))
    return found[1] if found else None


def installer() -> str:
    """Such as pip, uv or poetry."""
    return _text(_dist_info(NAME), "INSTALLER").strip().partition(" ")[0].lower()


def project() -> str | None:
    """The folder of the uv or Poetry project whose environment this is.

    Anyone may have put a lock file beside an environment, so it must be the same user's.
    """
    folder = os.path.dirname(sys.prefix)
    names = ".venv", os.environ.get("UV_PROJECT_ENVIRONMENT") or ".venv"
    if sys.prefix not in (os.path.normpath(os.path.join(folder, name)) for name in names):
        return None
    lock = os.path.join(folder, f"{installer()}.lock")
    if installer() not in ("uv", "poetry") or f'name = "{NAME}"' not in _text(lock):
        return None
    owners = {os.lstat(path).st_uid for path in (lock, _dist_info(NAME))}
    return folder if len(owners) == 1 else None


def wheels_site() -> str | None:
    """Where the files really came from goes before what the matrix says, as it may be a mirror."""
    record = _text(_dist_info(NAME), "direct_url.json")
    # An install from an index leaves no such record, and a project's lock file stands in for it.
    if not record and (folder := project()):
        record = _text(folder, f"{installer()}.lock")
    if source := re.search(f'"(.*)/simple/?"\\s+reference = "{NAME}"', record):
        return without_login(source[1])
    found = re.search(f'url"? ?[:=] ?"([^"]*/{PACKAGE}-[^"]*)"', record)
    wheel = without_login(found[1]) if found else ""
    site = wheel.rpartition(f"/releases/{NAME}/")[0]
    if site or SITE:
        return site or SITE
    if asset := re.match(_ASSET, wheel):
        host = f"{asset[1].lower()}.github.io"
        return f"https://{host}" if asset[2].lower() == host else f"https://{host}/{asset[2]}"
    return None


def own_site() -> str | None:
    folder = named_folder()
    record = fetch_record(folder) if folder else None
    return str(record["site"]) if record else wheels_site()
