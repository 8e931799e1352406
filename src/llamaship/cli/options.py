"""The options that several commands share, and what they stand for."""

import contextlib
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from llamaship.cli.terminal import say
from llamaship.config.defaults import DEFAULTS, MATRIX_FILE
from llamaship.config.narrowing import Narrowing
from llamaship.config.project import Project, load_project


def add_matrix(parser: ArgumentParser) -> None:
    parser.add_argument("--matrix", type=Path, metavar="FILE", help=f"default: {MATRIX_FILE}")


def project_of(options: Namespace, *, or_built_in: bool = False) -> Project:
    if options.matrix is None and or_built_in and not Path(MATRIX_FILE).exists():
        say(f"There is no {MATRIX_FILE} here; this is for the built-in matrix.", stderr=True)
        return load_project(DEFAULTS / MATRIX_FILE)
    return load_project(options.matrix or Path(MATRIX_FILE))


def project_if_any(options: Namespace) -> Project | None:
    return project_of(options) if options.matrix or Path(MATRIX_FILE).exists() else None


def add_dist(parser: ArgumentParser) -> None:
    parser.add_argument("--dist", type=Path, default="dist", metavar="DIR", help="default: dist")


def add_platform(parser: ArgumentParser) -> None:
    parser.add_argument("--platform", help="default: this machine's")


def add_variants(parser: ArgumentParser, text: str = "this CPU or GPU variant") -> None:
    parser.add_argument("--variant", action="append", default=[], help=f"{text}; may be repeated")


def add_set(parser: ArgumentParser) -> None:
    text = "each platform's quick variants, or all that have a toolchain; default: quick"
    parser.add_argument("--set", choices=("quick", "full"), default="quick", help=text)


def add_parts(parser: ArgumentParser) -> None:
    text = "holds the jobs' releases and evidence, at any depth"
    parser.add_argument("--parts", type=Path, required=True, metavar="DIR", help=text)


def add_module(parser: ArgumentParser) -> None:
    parser.add_argument("--variant", required=True)
    text = "judge this file in place of the built module"
    parser.add_argument("--module", type=Path, metavar="FILE", help=text)


def add_cases(parser: ArgumentParser) -> None:
    parser.add_argument("--case", metavar="PATTERN", help="only these cases; adds no evidence")
    text = "stretch each time limit"
    parser.add_argument("--patience", type=_factor, default=1, metavar="FACTOR", help=text)


def _factor(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) <= 1000:
            return float(text)
    raise ArgumentTypeError(f"{text!r} is not a number above 0 and up to 1000")


def add_build_options(parser: ArgumentParser) -> None:
    add_matrix(parser)
    add_platform(parser)
    text = "take the core and the CPU modules from this release, and do not compile them"
    parser.add_argument("--base", type=Path, metavar="DIR", help=text)
    group = parser.add_argument_group("CUDA and ROCm variants")
    text = "build only these, such as sm_86,compute_86; the manifest then says `narrowed`"
    group.add_argument("--cuda-archs", metavar="LIST", help=text)
    group.add_argument("--rocm-targets", metavar="LIST", help="likewise, such as gfx1100,gfx1151")
    group.add_argument("--no-flash-attention", action="store_true", help="leave it out, likewise")
    text = "use this toolkit in place of the pinned one"
    group.add_argument("--cuda-toolkit", type=Path, metavar="DIR", help=text)


def narrowing(options: Namespace) -> Narrowing:
    toolkit = options.cuda_toolkit and options.cuda_toolkit.expanduser().absolute()
    flash_attention = not options.no_flash_attention
    return Narrowing(options.cuda_archs, flash_attention, toolkit, options.rocm_targets)


def repeated(options: Namespace, *names: str) -> list[str]:
    """Those options as on the command line, for a command that is to find the same files again."""
    given = {f"--{name}": getattr(options, name) for name in names}
    return [word for flag, value in given.items() if value for word in (flag, str(value))]
