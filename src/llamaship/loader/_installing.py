"""Where this loader came from, and the command that gets more from there."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
import subprocess
import sys
from urllib.parse import quote

from ._release import EXTRAS, NAME, SITE, VERSION

FETCHED = "fetched.json"
BINDING = "llama-cpp-python"
_PACKAGE = NAME.replace("-", "_")
_PREFIX = _PACKAGE.upper()
# Where `publish --github` keeps a wheel.
_ASSET = re.compile(r"https://github\.com/([\w-]+)/([\w.-]+)/releases/download/")


def _text(*path: str) -> str:
    with contextlib.suppress(OSError), open(os.path.join(*path), "rb") as file:
        return file.read().decode(errors="replace")
    return ""


def _field(key: str, *path: str) -> object:
    with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
        return json.loads(_text(*path))[key]
    return None


def _own_record(package: str = _PACKAGE) -> str:
    """The folder in which the installer describes this loader, or another of its wheels."""
    packages = os.path.dirname(os.path.dirname(__file__))
    return os.path.join(packages, f"{package}-{VERSION}.dist-info")


def _fetched() -> str | None:
    """The folder in use, if `fetch` made it."""
    named = os.environ.get(f"{_PREFIX}_DIR", "").strip()
    folder = os.path.abspath(os.path.expanduser(named))
    return folder if named and _field("site", folder, FETCHED) else None


def _lock(name: str) -> str:
    """The lock file of the project that this environment lies in."""
    return _text(os.path.dirname(sys.prefix), name)


def own_site() -> str | None:
    """Where the files really came from goes before what the matrix says, as it may be a mirror."""
    if folder := _fetched():
        return str(_field("site", folder, FETCHED))
    if source := re.search(f'"(.*)/simple/?"\\s+reference = "{NAME}"', _lock("poetry.lock")):
        return source[1]
    locked = re.search(f'url = "([^"]*/{_PACKAGE}-[^"]*)"', _lock("uv.lock"))
    wheel = str(_field("url", _own_record(), "direct_url.json") or (locked and locked[1]) or "")
    site, found, _ = wheel.rpartition(quote(f"/releases/{NAME}/"))
    if found or SITE:
        return site or SITE
    if asset := _ASSET.match(wheel):
        host = f"{asset[1].lower()}.github.io"
        return f"https://{host}" if asset[2].lower() == host else f"https://{host}/{asset[2]}"
    return None


def install_command(extra: str, site: str) -> list[str]:
    """For the installer that made this environment. `extra` may also be the binding's name."""
    if (folder := _fetched()) and extra != BINDING:
        return _fetch_command(extra, site, folder)
    installer = _installer()
    wanted = extra if extra == BINDING else f"{NAME}[{extra}]"
    project = os.path.dirname(sys.prefix)
    if installer.startswith("poetry"):
        # Poetry must be told the source of each name, and the site's home page gives it this one.
        wheels = (
            [extra] if extra == BINDING else [f"{NAME}-{e}=={VERSION}" for e in ("core", extra)]
        )
        return ["poetry", "add", "--source", NAME, *wheels]
    if installer.startswith("uv") and f'"{NAME}"' in _lock("uv.lock"):
        exactly = wanted if extra == BINDING else f"{wanted}=={VERSION}"
        return ["uv", "add", "--project", project, "--index", f"{NAME}={site}/simple/", exactly]
    return [*_pip_install(site), wanted]


def repair_command(site: str) -> list[str]:
    """It changes no version, so a project's lock stays true."""
    if folder := _fetched():
        return _fetch_command("cpu", site, folder)
    names = [f"{NAME}-{extra}" for extra in ("core", *EXTRAS)]
    wheels = [name for name in names if os.path.isdir(_own_record(name.replace("-", "_")))]
    # uv links the installed files to its cache, which is then damaged too.
    return [*_pip_install(site), "--force-reinstall", "--no-cache-dir", "--no-deps", *wheels]


def _installer() -> str:
    return _text(_own_record(), "INSTALLER").lower()


def _pip_install(site: str) -> list[str]:
    if _installer().startswith("uv"):
        start = ["uv", "pip", "install", "--python", sys.executable]
    else:
        start = [sys.executable, "-m", "pip", "install"]
    musl = "-musl" if "musl" in getattr(sys.implementation, "_multiarch", "") else ""
    return [*start, "-c", f"{site}/constraints/{NAME}/{VERSION}{musl}.txt"]


def _fetch_command(extra: str, site: str, folder: str) -> list[str]:
    """`fetch` finds out for itself which GPU variant the machine needs."""
    version = str(_field("version", folder, FETCHED))
    command = [sys.executable, "-m", _PACKAGE, "fetch", "--from", site, "--version", version]
    if _field("layout", folder, FETCHED) == "flat":
        command += ["--layout", "flat"]
    if extra == "tools" or "tools" in str(_field("parts", folder, FETCHED)):
        command.append("--tools")
    return [*command, "--to", folder]


def typed(command: list[str]) -> str:
    return subprocess.list2cmdline(command) if sys.platform == "win32" else shlex.join(command)


def offer(extra: str) -> str:
    """What follows the word "install" in a message."""
    wanted = BINDING if extra == BINDING else f'"{NAME}[{extra}]"'
    if site := own_site():
        return f"{wanted} with `{typed(install_command(extra, site))}`"
    return f"{wanted} from its site, with `{NAME} install {extra} --from SITE`"
