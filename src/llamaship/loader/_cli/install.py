"""`install`: shows the command that gets an extra from the runtime's site, and runs it."""

from __future__ import annotations

import os
import subprocess

from .._damage import damaged_files
from .._errors import LoadError, UsageError
from .._fetch.site import site_url
from .._gpu.choice import choose_gpu
from .._gpu.loading import Gpus
from .._installation import CORE, Components, Installation, setting
from .._installing import BINDING, install_command, own_site, repair_command, typed
from .._release import EXTRAS
from .._terminal import printable, say

# No extra can have this name.
_REPAIR = "(repair)"


def install(extra: str | None, site: str | None, *, dry_run: bool) -> int:
    site = site_url(site) if site else own_site()
    # The site binds only these names, and an index could supply any other.
    if extra not in (None, BINDING, *EXTRAS):
        raise UsageError(f"there is no extra {extra!r}; a release may have {', '.join(EXTRAS)}")
    done = set()
    # What a GPU needs can be told only once the core is there, and whole.
    while (wanted := extra or _lacking()) and wanted not in done:
        if not site:
            raise UsageError("this loader does not know its site; name it with --from")
        command = repair_command(site) if wanted == _REPAIR else install_command(wanted, site)
        print(printable(typed(command)), flush=True)
        if not dry_run and subprocess.run(command, check=False).returncode:
            say(f"That failed. {site}/index.html lists the wheels that each release has.")
            return 1
        done.add(wanted)
    if not done:
        say("This machine has all that it can use.")
    return 0


def _lacking() -> str | None:
    """An extra, or a repair."""
    try:
        components = Components()
    except LoadError:
        if setting("DIR"):
            raise
        is_there = os.path.exists(os.path.join(os.path.dirname(os.path.dirname(__file__)), CORE))
        return _REPAIR if is_there else "cpu"
    if damaged_files(components):
        return _REPAIR
    if not components.modules:
        return "cpu"
    offers = components.gpu_offers
    survey = Gpus(Installation()).survey
    survey.ask({candidate["backend"] for candidate in offers})
    best = choose_gpu(survey.host, offers).gpu
    extras = (
        c["extra"] for c in offers if c["name"] == best and best not in components.gpu_modules
    )
    return next(extras, None)
