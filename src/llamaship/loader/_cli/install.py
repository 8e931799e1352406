"""`install`: shows the command that gets an extra from the runtime's site, and runs it."""

from __future__ import annotations

import os
import subprocess

from .._errors import LoadError, UsageError
from .._fetch.site import site_url
from .._gpu.choice import choose_gpu
from .._gpu.loading import Gpus
from .._installation import CORE, Components, Installation
from .._installing import BINDING, install_command, own_site, typed
from .._release import EXTRAS
from .._terminal import printable, say


def install(extra: str | None, site: str | None, *, dry_run: bool) -> int:
    site = site_url(site) if site else own_site()
    if not site:
        raise UsageError("this loader does not know its site; name it with --from")
    # The site binds only these names, and an index could supply any other.
    if extra not in (None, BINDING, *EXTRAS):
        raise UsageError(f"there is no extra {extra!r}; there are {', '.join(EXTRAS)}")
    done = set()
    # What a GPU needs can be told only once the core is there.
    while (wanted := extra or _lacking()) and wanted not in done:
        command = install_command(wanted, site)
        print(printable(typed(command)), flush=True)
        if not dry_run and subprocess.run(command, check=False).returncode:
            return 1
        done.add(wanted)
    if not done:
        say("This machine has all that it can use.")
    return 0


def _lacking() -> str | None:
    try:
        components = Components()
    except LoadError:
        if os.path.exists(os.path.join(os.path.dirname(os.path.dirname(__file__)), CORE)):
            raise
        return "cpu"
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
