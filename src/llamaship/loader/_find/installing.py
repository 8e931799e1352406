"""The commands that add to the runtime in use, or repair it."""

from __future__ import annotations

import shlex
import subprocess
import sys

from .._messages.urls import is_exposed
from .._release import EXTRAS, NAME, VERSION
from .layout import named_folder
from .origin import fetch_record, installed_wheels, installer, own_site, project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

BINDING = "llama-cpp-python"
# What follows the word "install" in libggml's messages, which know no installer.
PLAIN_OFFER = '"{release}[{extra}]" from its site, with `{release} install {extra} --from SITE`'


def add_wheels(extra: str, site: str) -> list[str]:
    """For the installer that made this environment. `extra` may also be the binding's name."""
    folder = project()
    # In a project the version is named, or the newest binding would bring another release.
    if installer() == "poetry":
        # Poetry must be told the source of each name, and the site's home page gives it this one.
        where = ["--directory", folder] if folder else []
        wheel = extra if extra == BINDING else f"{NAME}-{extra}=={VERSION}"
        return ["poetry", "add", *where, "--source", NAME, f"{NAME}-core=={VERSION}", wheel]
    if folder:
        command = ["uv", "add", "--project", folder, "--index", f"{NAME}={site}/simple/"]
        if extra == BINDING:
            return [*command, f"{NAME}=={VERSION}", extra]
        return [*command, f"{NAME}[{extra}]=={VERSION}"]
    return [*_pip_install(site), extra if extra == BINDING else f"{NAME}[{extra}]"]


def repair_wheels(site: str) -> list[str]:
    """It changes no version, so a project's lock stays true."""
    # uv links the installed files to its cache, which is then damaged too.
    anew = ["--force-reinstall", "--no-cache-dir", "--no-deps"]
    wheels = dict.fromkeys([f"{NAME}-core", *installed_wheels()])
    return [*_pip_install(site), *anew, *wheels]


def _pip_install(site: str) -> list[str]:
    if installer() == "uv":
        command = ["uv", "pip", "install", "--python", sys.executable]
    else:
        command = [sys.executable, "-m", "pip", "install"]
    if is_exposed(site):
        command += ["--trusted-host", site.split("/")[2]]
    musl = "-musl" if "musl" in getattr(sys.implementation, "_multiarch", "") else ""
    return [*command, "-c", f"{site}/constraints/{NAME}/{VERSION}{musl}.txt"]


def fetch_again(record: dict[str, Any], folder: str, extra: str | None = None) -> list[str]:
    """Gets exactly what the record lists, and the extra."""
    command = [sys.executable, "-m", __name__.rsplit(".", 2)[0], "fetch", "--from", record["site"]]
    for key in ("version", "manifest_sha256", "platform", "layout"):
        if key in record:
            command += [f"--{key.replace('_', '-')}", str(record[key])]
    # With a platform and no CPU variant named, every one comes.
    kinds = ("gpu-",) if extra == "cpu" else ("cpu-", "gpu-")
    variants = [part.partition("-")[2] for part in record["parts"] if part.startswith(kinds)]
    if extra not in (None, "cpu", "tools", *variants):
        variants.append(extra)
    for variant in variants:
        command += ["--variant", variant]
    if "tools" in (extra, *record["parts"]):
        command.append("--tools")
    return [*command, "--to", folder]


def typed(command: list[str]) -> str:
    return subprocess.list2cmdline(command) if sys.platform == "win32" else shlex.join(command)


def offer(extra: str) -> str:
    """What follows the word "install" in a message."""
    wanted = BINDING if extra == BINDING else f'"{NAME}[{extra}]"'
    folder = named_folder()
    if folder and extra != BINDING:
        if record := fetch_record(folder):
            return f"{wanted} with `{typed(fetch_again(record, folder, extra))}`"
    elif (site := own_site()) and not is_exposed(site):
        return f"{wanted} with `{typed(add_wheels(extra, site))}`"
    return f"{wanted} from its site, with `{NAME} install {extra} --from SITE`"


def with_offers(message: str) -> str:
    """A message of libggml's, with the commands of the installer that is in use here."""
    for extra in EXTRAS:
        if (plain := PLAIN_OFFER.format(release=NAME, extra=extra)) in message:
            message = message.replace(plain, offer(extra))
    return message
