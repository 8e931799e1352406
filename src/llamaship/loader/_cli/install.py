"""`install`: shows each command that repairs the runtime in use or adds to it, and runs it."""

from __future__ import annotations

import functools
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

from .._errors import FetchError, LoadError, UsageError
from .._fetch.download import Store
from .._fetch.parts import find_release
from .._fetch.site import Site, reading
from .._find.components import find_components, part_of
from .._find.damage import damaged_files
from .._find.installing import BINDING, typed
from .._find.layout import forced, named_folder
from .._find.system import describe_system, platform_mismatch
from .._load.asking import ask_in_child
from .._load.libraries import require_fitting
from .._messages.terminal import printable, say
from .._release import EXTRAS, NAME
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
        lost = set(map(part_of, target.descriptors)) - find_components().keys()
    except LoadError:
        return bool(target.descriptors)
    return bool(lost or damaged_files())


def _has_cpu_module() -> bool:
    try:
        return any(part.startswith("cpu-") for part in find_components())
    except LoadError:
        return False


def _lacking_gpu(source: _Source) -> str | None:
    """The extra with the best variant that was released for this machine's cards."""
    components = find_components()
    core = components["core"]
    if forced("GPU") == "none" or platform_mismatch(describe_system(), core.descriptor):
        return None
    require_fitting(core)

    def best_of(offers: list[Json]) -> Json | None:
        # In a child, since Windows cannot replace a library that is open.
        report = ask_in_child(core, action="choose", gpu="require", gpu_variants=offers)
        if not report:
            raise LoadError(f"the runner cannot say which GPU this is; see `{NAME} doctor`")
        return next((offer for offer in offers if offer["name"] == report["gpu"]), None)

    # The core offers all that its matrix could build.
    offers = core.descriptor.get("gpu_offers", [])
    best = best_of(offers)
    if not best or f"gpu-{best['name']}" in components:
        return None
    if not (best := best_of([offer for offer in offers if source.has(offer["extra"])])):
        say(f"{source.label} was released without a variant for this machine's GPU.")
    return None if not best or f"gpu-{best['name']}" in components else str(best["extra"])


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
