"""`llamaship list`."""

import contextlib
import json
from argparse import ArgumentParser, Namespace

from llamaship.cli.options import add_matrix, project_of
from llamaship.cli.terminal import table
from llamaship.config.matrix import whole_text
from llamaship.config.project import toolchain_name
from llamaship.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add_matrix(parser)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true")
    text = "print the whole matrix, with all that it inherits"
    form.add_argument("--resolved", action="store_true", help=text)


def run(options: Namespace) -> None:
    project = project_of(options, or_built_in=True)
    if options.resolved:
        print(whole_text(project.matrix), end="")
        return
    local = None
    with contextlib.suppress(InputError):
        local = project.local_platform()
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
            code = variant.code
            rows.append(row | ({"architectures": code.architectures} if code else {}))
            command = "release" if variant.quick else "release --all"
            if variant.gpu:
                command = f"release --variant {variant.name}"
            if platform is not local:
                command += f" --platform {platform.name}"
            needs = " ".join(code.architectures if code else variant.needs)
            lines.append((platform.name, variant.name, command if buildable else "-", needs))
    if options.json:
        print(json.dumps(rows, indent=2))
    else:
        table(("platform", "variant", "built by", "needs"), lines)
