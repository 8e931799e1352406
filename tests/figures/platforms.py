"""Writes the manual's table of what has been built and run, from the releases in the given folders.

Each status there was derived from that release's evidence. Other platforms keep their rows.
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


def rows(project, found, old_table):
    for platform in project.matrix.platforms:
        variants = [*project.variants_of(platform), *project.gpu_variants_of(platform)]
        groups = {}
        for variant in variants:
            if outcome := found.get((platform.name, variant.name)):
                groups.setdefault(outcome, []).append(f"`{variant.name}`")
        if not groups:
            yield from re.findall(rf"^\| `{platform.name}` .*\n(?:\|  \|.*\n)*", old_table, re.M)
        labels = itertools.chain([f"`{platform.name}`"], itertools.repeat(""))
        for label, ((status, places), names) in zip(labels, groups.items(), strict=False):
            yield f"| {label} | {', '.join(names)} | {status} | {places} |\n"


page = PAGE.read_text()
old = re.search(r"\| Platform \| Variants .*\n(\|.*\n)+", page)[0]
new = rows(load_project(ROOT / "build_matrix.yaml"), outcomes(sys.argv[1:]), old)
PAGE.write_text(page.replace(old, HEADING + "".join(new)))
