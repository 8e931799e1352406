"""`install`: shows each command that repairs the runtime in use or adds to it, and runs it."""

from __future__ import annotations

import functools
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

from .._choice import platform_mismatch
from .._damage import damaged_files
from .._errors import FetchError, LoadError, UsageError
from .._fetch.download import Store
from .._fetch.parts import find_release
from .._fetch.site import Site, reading
from .._gpu.choice import choose_gpu
from .._gpu.loading import Gpus
from .._host import describe_system
from .._installation import Components, Installation, forced
from .._installing import BINDING, typed
from .._origin import named_folder
from .._release import EXTRAS, NAME
from .._terminal import printable, say
from .install_targets import Folder, Wheels

Json = dict[str, Any]


def install(extra: str | None, site: str | None, trusted: Sequence[str], *, dry_run: bool) -> int:
    # The site binds only these names, and an index could supply any other.
    if extra not in (None, BINDING, *EXTRAS):
        raise UsageError(f"there is no extra {extra!r}; a release may have {', '.join(EXTRAS)}")
    folder = named_folder()
    target = Folder(folder, trusted) if folder and extra != BINDING else Wheels()
    with tempfile.TemporaryDirectory() as downloads:
        source = _Source(target, site, trusted, downloads)
        steps = 0
        for step in _steps(target, source, extra):
            source.require(extra or step)
            command = target.command(step, source.site)
            print(printable(typed(command)), flush=True)
            if not dry_run:
                _run(command, target, source.site, step)
            steps += 1
    if not steps:
        say("This machine has all that it can use.")
    return 0


def _steps(target: Folder | Wheels, source: _Source, extra: str | None) -> Iterator[str | None]:
    """Each is an extra, or None for a repair, and is worked out once the one before has run."""
    if _is_damaged(target):
        yield None
    if extra:
        yield extra
        return
    if not _is_damaged(target) and not _has_cpu_module():
        yield "cpu"
    # What a GPU needs can be told only once the core is there, and whole.
    if not _is_damaged(target) and _has_cpu_module() and (gpu := _lacking_gpu(source)):
        yield gpu


def _run(command: list[str], target: Folder | Wheels, site: Site, extra: str | None) -> None:
    with target.environment(site) as environment:
        if subprocess.run(command, env=environment, check=False).returncode:
            raise FetchError(f"that failed. {site.url}/index.html lists what each release has.")
    if _is_damaged(target):
        raise FetchError(f"that has run, but the runtime is damaged; `{NAME} doctor` says where")
    if extra and not target.has(extra):
        raise FetchError(f"that has run, but has not put {extra} where this loader looks")


def _is_damaged(target: Folder | Wheels) -> bool:
    try:
        components = Components(target.root)
    except LoadError:
        return bool(target.descriptors)
    lost = set(target.descriptors) - components.described.keys()
    return bool(lost or damaged_files(components))


def _has_cpu_module() -> bool:
    try:
        return bool(Components().modules)
    except LoadError:
        return False


def _lacking_gpu(source: _Source) -> str | None:
    """The extra with the best variant that was released for this machine's cards."""
    components = Components()
    if forced("GPU") == "none" or platform_mismatch(describe_system(), components.core):
        return None
    offers = components.gpu_offers
    survey = Gpus(Installation()).survey
    survey.ask({offer["backend"] for offer in offers})
    here = (None, *components.gpu_modules)
    if choose_gpu(survey.host, offers).gpu in here:
        return None
    # The core offers all that its matrix could build.
    released = [offer for offer in offers if source.has(offer["extra"])]
    if (best := choose_gpu(survey.host, released).gpu) is None:
        say(f"{source.label} was released without a variant for this machine's GPU.")
    return None if best in here else next(o["extra"] for o in released if o["name"] == best)


class _Source:
    """The site's copy of the release in use. The site is asked only if something is to be done."""

    def __init__(
        self, target: Folder | Wheels, url: str | None, trusted: Sequence[str], downloads: str
    ) -> None:
        self._target = target
        url = url or target.site
        store = Store(downloads, offline=False, retries=0)
        self._site = Site(url, store, trusted) if url else None
        self.label = f"{NAME} {target.release.version}"

    @property
    def site(self) -> Site:
        if not self._site:
            raise UsageError(f"{self._target.no_site}; name it with --from")
        self._target.check(self._site)
        return self._site

    def require(self, extra: str | None) -> None:
        extras = self._extras
        if extra and extras is not None and extra not in extras:
            others = ", ".join(sorted(extras))
            raise FetchError(f"{self.label} was released without {extra}; here it has {others}")

    def has(self, extra: str) -> bool:
        return self._extras is None or extra in self._extras

    @functools.cached_property
    def _extras(self) -> set[str] | None:
        """None if only the command can tell: it has a cache, a login or a proxy of its own."""
        site = self.site
        try:
            site.releases()
        except FetchError as error:
            say(f"What the release has is not known: {error}")
            return None
        with reading(f"the site at {site.url}"):
            release, manifest, parts = find_release(site, self._target.release)
            if not self._target.is_from(release, parts):
                raise FetchError(f"{site.url} has another build of {self.label} than this one")
            return _released_extras(release, manifest["parts"], list(parts.values()))


def _released_extras(release: Json, every_part: list[Json], own_parts: list[Json]) -> set[str]:
    """Each that has a wheel, unless it is only for other platforms."""
    wheels = {wheel["name"].partition("-")[0] for wheel in release["wheels"]}
    wanted = {extra: f"{NAME}-{extra}" for extra in EXTRAS} | {BINDING: BINDING}
    packed = {extra for extra, wheel in wanted.items() if wheel.replace("-", "_") in wheels}
    return (packed - _extras_in(every_part)) | _extras_in(own_parts)


def _extras_in(parts: list[Json]) -> set[str]:
    """A CPU variant's descriptor does not name its extra."""
    gpus = {part["descriptor"]["extra"] for part in parts if part["descriptor"]["kind"] == "gpu"}
    return gpus | {part["part"] for part in parts if part["part"] == "tools"}
