"""Writes the manual's table of what has been built and run, from the releases in the given folders.

Each status there was derived from that release's evidence.
"""

import itertools
import re
import sys
from pathlib import Path

from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.config.project import load_project

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "releasing" / "platforms.md"
HEADING = "| Platform | Variants | Status | Ran |\n|---|---|---|---|\n"
PLACES = {"native": "natively", "qemu": "under QEMU", "wine": "under Wine", "bochs": "in Bochs"}


def outcomes(folders):
    """By platform and variant: the status, and where it ran."""
    found = {}
    for release in (ReleaseDir(Path(folder)) for folder in folders):
        records = release.records()
        for entry in release.manifest.variants:
            machines = {record.machine for record in records if record.subject == entry.subject}
            places = [PLACES.get(machine, f"on {machine}") for machine in sorted(machines)]
            found[entry.platform, entry.variant] = f"`{entry.status}`", " and ".join(places)
    return found


def rows(project, found):
    for platform in project.matrix.platforms:
        variants = [*project.variants_of(platform), *project.gpu_variants_of(platform)]
        groups = {}
        for variant in variants:
            outcome = found.get((platform.name, variant.name), ("none", ""))
            groups.setdefault(outcome, []).append(f"`{variant.name}`")
        labels = itertools.chain([f"`{platform.name}`"], itertools.repeat(""))
        for label, ((status, places), names) in zip(labels, groups.items(), strict=False):
            yield f"| {label} | {', '.join(names)} | {status} | {places} |\n"


table = HEADING + "".join(rows(load_project(ROOT / "build_matrix.yaml"), outcomes(sys.argv[1:])))
PAGE.write_text(re.sub(r"\| Platform \| Variants .*\n(\|.*\n)+", table, PAGE.read_text(), count=1))
