"""`llamaship list`."""

import json
from argparse import ArgumentParser, Namespace

from llamaship.cli.options import add_matrix, project_of
from llamaship.cli.terminal import table
from llamaship.config.project import toolchain_name


def add_arguments(parser: ArgumentParser) -> None:
    add_matrix(parser)
    parser.add_argument("--json", action="store_true")


def run(options: Namespace) -> None:
    project = project_of(options, or_built_in=True)
    rows = []
    lines = []
    for platform in project.matrix.platforms:
        for variant in project.variants_of(platform) + project.gpu_variants_of(platform):
            buildable = toolchain_name(platform, variant) is not None
            row = {
                "platform": platform.name,
                "variant": variant.name,
                "backend": variant.backend,
                "needs": variant.needs,
                "quick": variant.quick,
                "buildable": buildable,
            }
            cuda = variant.cuda
            rows.append(row | ({"architectures": cuda.architectures} if cuda else {}))
            command = "release" if variant.quick else "release --all"
            if variant.gpu:
                command = f"release --variant {variant.name}"
            if platform is not project.matrix.platforms[0]:
                command += f" --platform {platform.name}"
            needs = " ".join(cuda.architectures if cuda else variant.needs)
            lines.append((platform.name, variant.name, command if buildable else "-", needs))
    if options.json:
        print(json.dumps(rows, indent=2))
    else:
        table(("platform", "variant", "built by", "needs"), lines)
