"""`fetch`: picks a site's release, and of it the parts that this machine needs."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .._binding.names import binding_key, served
from .._errors import FetchError, UsageError
from .._find.components import Component
from .._find.layout import CORE, PREFIX, forced, is_flat, locate
from .._find.origin import FETCHED
from .._find.system import describe_system, platform_mismatch
from .._load.asking import ask_in_child
from .._messages.terminal import say
from .._release import NAME
from .download import writing
from .replacing import check_target, replacing
from .site import Site, reading
from .unpack import unpack

Json = dict[str, Any]


class FetchOptions(NamedTuple):
    version: str | None = None
    commit: str | None = None
    binding: str | None = None
    manifest_sha256: str | None = None
    platform: str | None = None
    variants: Sequence[str] = ()
    tools: bool = False
    layout: str = "tree"


def fetch(site: Site, options: FetchOptions, target: str) -> Json:
    target = os.path.realpath(os.path.expanduser(target))
    check_target(target)
    if options.manifest_sha256 is None:
        site.access.require_safe(", give --manifest-sha256")
    flat = options.layout == "flat"
    with reading(f"the site at {site.url}"):
        release, manifest, parts = find_release(site, options)
        files = {file["name"]: file for file in manifest["files"]}
        options = options._replace(variants=_named_variants(options, parts, release))
        if release["yanked"] is not None:
            say(f"{NAME} {release['version']} is yanked: {release['yanked'] or 'no reason given'}")
        if options.commit and (patches := manifest.get("patches")):
            names = ", ".join(patch["file"] for patch in patches)
            say(f"{NAME} {release['version']} is that commit with patches: {names}")
        with writing(target, "What was there is unchanged."), replacing(target) as tree:

            def install(name: str) -> None:
                archive = site.file(release, files[parts[name]["archive"]])
                unpack(archive, parts[name], tree, flat=flat)

            install("core")
            chosen = _needed(options, parts, tree)
            for name in chosen:
                install(name)
            record = {
                "format_version": 1,
                "site": site.url,
                "version": release["version"],
                "commit": release["commit"],
                "manifest_sha256": release["manifest"]["sha256"],
                "platform": parts["core"]["platform"],
                "parts": ["core", *chosen],
            }
            if flat:
                record["layout"] = options.layout
            # So that a refused binding can be told its release without a connection.
            usable = (r for r in site.releases() if r["binding"] and r["yanked"] is None)
            others = sorted(usable, key=lambda r: r["prerelease"])[::-1]
            with open(os.path.join(tree, FETCHED), "w", encoding="utf-8") as file:
                json.dump(record | {"bindings": {r["binding"]: r["version"] for r in others}}, file)
    site.remember()
    return record | {"dir": target, "lib_dir": locate(target, "lib")}


def find_release(site: Site, options: FetchOptions) -> tuple[Json, Json, dict[str, Json]]:
    """The newest release that fits the options and the platform, with that platform's parts."""
    platforms: dict[str, str] = {}
    for release, manifest in _candidates(site, options):
        for core in (part for part in manifest["parts"] if part["part"] == "core"):
            name = core["platform"]
            why_not = not options.platform and platform_mismatch(
                describe_system(), core["descriptor"]
            )
            if options.platform in (None, name) and not why_not:
                own = {p["part"]: p for p in manifest["parts"] if p["platform"] == name}
                return release, manifest, own
            platforms.setdefault(name, f"{name} {why_not or ''}".strip())
    raise FetchError(
        f"there is no runtime for {options.platform or 'this machine'}, only: "
        + "; ".join(platforms.values())
    )


def _candidates(site: Site, options: FetchOptions) -> Iterator[tuple[Json, Json]]:
    """With their manifests. Who names only a commit gets a binding's patches to it last."""
    last = []
    for release in _matching(site.releases(), options):
        manifest = site.manifest(release)
        for_binding = any(patch.get("in_package") for patch in manifest.get("patches", []))
        if for_binding and options.commit and not options.binding:
            last.append((release, manifest))
        else:
            yield release, manifest
    yield from last


def _matching(releases: list[Json], options: FetchOptions) -> list[Json]:
    commit = (options.commit or "").lower()
    sha256 = (options.manifest_sha256 or "").lower()
    sha256 = sha256.removeprefix("sha256:")
    if options.commit is not None and not re.fullmatch(r"[0-9a-f]{7,40}", commit):
        raise UsageError("--commit takes 7 to 40 hex digits")
    if options.manifest_sha256 is not None and not re.fullmatch(r"[0-9a-f]{64}", sha256):
        raise UsageError("--manifest-sha256 takes 64 hex digits")
    binding = options.binding and binding_key(options.binding)
    if options.binding is not None and not binding:
        raise UsageError("--binding takes NAME==VERSION, or a version of llama-cpp-python")
    found = [
        release
        for release in releases
        if (options.version is None or options.version.removeprefix("v") == release["version"])
        and release["commit"].startswith(commit)
        and binding in (None, *_bindings(release))
        and sha256 in ("", release["manifest"]["sha256"])
    ]
    # As in PEP 592, only an exact pin gets a yanked release.
    if not options.version and not sha256:
        found = [release for release in found if release["yanked"] is None]
    if not found:
        listed = "".join(f"\n  {_describe(release)}" for release in releases[:20])
        pinned = f" with the manifest {sha256}" if sha256 else ""
        raise FetchError(f"the site has no such release of {NAME}{pinned}. It has:{listed}")
    return sorted(found, key=lambda release: release["prerelease"])


def _bindings(release: Json) -> list[str]:
    return served(release["binding"], release.get("bindings", []))


def _describe(release: Json) -> str:
    bindings = [key.replace("==", " ") for key in _bindings(release)]
    yanked = None if release["yanked"] is None else "yanked"
    facts = release["version"], f"llama.cpp {release['commit'][:9]}", *bindings, yanked
    return ", ".join(filter(None, facts))


def _variants(parts: dict[str, Json], kind: str) -> dict[str, Any]:
    found = (part["descriptor"] for part in parts.values() if part["descriptor"]["kind"] == kind)
    return {descriptor["name"]: descriptor for descriptor in found}


def _named_variants(options: FetchOptions, parts: dict[str, Json], release: Json) -> list[str]:
    """A GPU variant may be named by the extra that holds it, as the loader's advice does."""
    label = f"{NAME} {release['version']} for {parts['core']['platform']}"
    gpus = _variants(parts, "gpu")
    known = [*_variants(parts, "cpu"), *gpus]
    named = []
    for name in options.variants:
        found = [name] if name in known else [gpu for gpu in gpus if gpus[gpu]["extra"] == name]
        if not found:
            raise FetchError(f"{label} has no variant {name!r}; it has {', '.join(known)}")
        named += found
    if options.tools and "tools" not in parts:
        raise FetchError(f"{label} was released without tools")
    return named


def _needed(options: FetchOptions, parts: dict[str, Json], tree: str) -> list[str]:
    """A named platform may be any machine: it gets every CPU variant, and no GPU unasked."""
    cpus = _variants(parts, "cpu")
    gpus = _variants(parts, "gpu")
    cpu = [name for name in cpus if name in options.variants]
    gpu = [name for name in gpus if name in options.variants]
    if options.platform:
        cpu = cpu or list(cpus)
    elif not (report := _ask_core(parts, tree, wants_gpu=not (cpu or gpu))):
        _on_unknown_machine(unnamed_gpus=[] if gpu else list(gpus))
        cpu = cpu or list(cpus)
    elif not cpu:
        cpu = _best_cpus(report, cpus)
        gpu = gpu or _best_gpu(report, gpus)
    elif not set(cpu) & set(report["runnable"]):
        say(f"This machine cannot load the result: {cpu[0]} {report['rejected'][cpu[0]]}")
    for name in gpu:
        if libraries := ", ".join(gpus[name]["libraries"]):
            say(f"{name} also needs {libraries}, from its card's maker's wheels or toolkit")
    tools = ["tools"] if options.tools else []
    return [*(f"cpu-{name}" for name in cpu), *(f"gpu-{name}" for name in gpu), *tools]


def _ask_core(parts: dict[str, Json], tree: str, *, wants_gpu: bool) -> Json | None:
    report = ask_in_child(
        Component(tree, CORE, flat=is_flat(tree)),
        action="choose",
        cpu_variants=list(_variants(parts, "cpu").values()),
        gpu_variants=list(_variants(parts, "gpu").values()),
        cpu_only=not wants_gpu,
    )
    if report and report["error"]:
        raise FetchError(report["error"])
    return report


def _on_unknown_machine(unnamed_gpus: list[str]) -> None:
    cause = "The release's libraries give no report here, so what this machine needs is not known."
    cure = f" For a GPU, give --variant with one of {', '.join(unnamed_gpus)}."
    if unnamed_gpus and forced("GPU") not in (None, "none"):
        raise FetchError(f"{PREFIX}_GPU is {forced('GPU')}. {cause}{cure}")
    say(cause + cure if unnamed_gpus else cause)


def _best_cpus(report: Json, cpus: dict[str, Json]) -> list[str]:
    usable: list[str] = report["usable"]
    if not usable:
        reasons = "".join(f"\n  {name} {report['rejected'][name]}" for name in cpus)
        raise FetchError(f"no variant of the release can be used on this machine:{reasons}")
    # One that has never been run may fail its self-test, and then needs one to give way to.
    tried = (name for name in usable if cpus[name]["status"] != "unverified")
    return usable[: usable.index(next(tried, usable[-1])) + 1]


def _best_gpu(report: Json, gpus: dict[str, Json]) -> list[str]:
    if report["gpu"]:
        return [report["gpu"]]
    has_one = report["host"]["gpus"] or report["host"]["gpu_signs"]
    if gpus and forced("GPU") != "none" and (forced("GPU") or has_one):
        reasons = "".join(f"\n  {name} {report['rejected'][name]}" for name in gpus)
        say(f"No GPU variant is fetched:{reasons}")
    if forced("GPU") not in (None, "none"):
        wanted = f"{PREFIX}_GPU is {forced('GPU')}"
        raise FetchError(f"{wanted}, but the release has no such variant for this machine")
    return []
