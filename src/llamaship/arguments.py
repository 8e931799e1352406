"""The command line's grammar."""

import argparse
import contextlib
import re
from collections.abc import Callable
from pathlib import Path

from llamaship.config.cuda import Narrowing
from llamaship.config.defaults import MATRIX_FILE
from llamaship.evidence import GPU_MACHINES, MACHINES


def _factor(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) <= 1000:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0 and up to 1000")


def _share(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,3})/([0-9]{1,3})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not a share, such as 2/3")
    return int(found[1]), int(found[2])


def _count(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,3}", text) or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least} to 999")
        return int(text)

    return parse


def _add_bench_options(parser: argparse.ArgumentParser) -> None:
    text = "may be repeated; default: each CPU variant that runs here"
    parser.add_argument("--variant", action="append", help=text)
    text = "time this release's files, and compile none of ours"
    parser.add_argument("--base", type=Path, metavar="DIR", help=text)
    text = "also time this earlier release, and fail if a variant has become slower"
    parser.add_argument("--against", type=Path, metavar="DIR", help=text)
    rivals = "native", "conda-forge"
    parser.add_argument("--without", action="append", choices=rivals, help="leave that build out")
    parser.add_argument("--rounds", type=_count(3), default=9, metavar="N", help="default: 9")
    parser.add_argument("--threads", type=_count(1), metavar="N", help="default: one a core")


def add_share_option(parser: argparse.ArgumentParser) -> None:
    text = "only compile this part of the module's files, into the compiler cache"
    parser.add_argument("--share", type=_share, metavar="N/M", help=text)


def add_release_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dist", type=Path, metavar="DIR", help="default: dist/ by the matrix")
    text = "also write what `llamaship gate` needs on another machine"
    parser.add_argument("--with-gate", action="store_true", help=text)
    parser.add_argument("--tools", action="store_true", help="also upstream's server and tools")


def add_build_options(parser: argparse.ArgumentParser) -> None:
    """The nox sessions take these too."""
    parser.add_argument("--platform", help="default: this machine's")
    text = "take the core and the CPU modules from this release, and do not compile them"
    parser.add_argument("--base", type=Path, metavar="DIR", help=text)
    group = parser.add_argument_group("CUDA variants")
    text = "build only these, such as sm_86,compute_86; the manifest then says `narrowed`"
    group.add_argument("--cuda-archs", metavar="LIST", help=text)
    group.add_argument("--no-flash-attention", action="store_true", help="leave it out, likewise")
    text = "use this toolkit in place of the pinned one"
    group.add_argument("--cuda-toolkit", type=Path, metavar="DIR", help=text)


def narrowing(options: argparse.Namespace) -> Narrowing:
    toolkit = options.cuda_toolkit and options.cuda_toolkit.expanduser().absolute()
    return Narrowing(options.cuda_archs, not options.no_flash_attention, toolkit)


def repeated(options: argparse.Namespace) -> list[str]:
    """The build options, for a command that is to find the same files again."""
    named = {"--platform": options.platform, "--base": options.base}
    words = [word for flag, value in named.items() if value for word in (flag, str(value))]
    return words + narrowing(options).arguments


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "llamaship",
        description="Build, check and package llama.cpp for every variant of a matrix.",
        epilog="Exit status: 0 fine, 1 a check or a build failed, 2 bad usage or input.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        if name not in ("init", "gate", "install"):
            sub.add_argument("--matrix", type=Path, metavar="FILE", help=f"default: {MATRIX_FILE}")
        if name in ("list", "explain", "pin"):
            sub.add_argument("--json", action="store_true")
        if name in ("build", "audit", "smoke"):
            sub.add_argument("--variant", required=True)
        if name in ("audit", "smoke"):
            text = "judge this file in place of the built module"
            sub.add_argument("--module", type=Path, metavar="FILE", help=text)
        if name in ("release", "reproduce"):
            sub.add_argument("--all", action="store_true", help="every CPU variant")
        if name in ("release", "reproduce", "key"):
            text = "this CPU or GPU variant; may be repeated"
            sub.add_argument("--variant", action="append", help=text)
        if name in ("plan", "gather"):
            text = "each platform's quick variants, or all that have a toolchain; default: quick"
            sub.add_argument("--set", choices=("quick", "full"), default="quick", help=text)
        if name in ("wheels", "gather"):
            text = "holds the jobs' releases and evidence, at any depth"
            sub.add_argument("--parts", type=Path, required=True, metavar="DIR", help=text)
        if name in ("publish", "yank"):
            where = sub.add_mutually_exclusive_group(required=True)
            where.add_argument("--to", "--site", metavar="DIR", help="a site in this folder")
            text = "a site in this repository's Releases and Pages; needs GITHUB_TOKEN"
            where.add_argument("--github", metavar="OWNER/NAME", help=text)
        if name in ("gate", "gather", "install", "publish"):
            sub.add_argument(
                "--dist", type=Path, default="dist", metavar="DIR", help="default: dist"
            )
        if name in ("gate", "wheels"):
            sub.add_argument("--platform", help="default: this machine's")
        if name in ("release", "reproduce", "build", "audit", "smoke"):
            add_build_options(sub)
        if name in ("smoke", "gate"):
            sub.add_argument("--case", metavar="PATTERN", help="only these cases; adds no evidence")
            text = "stretch each time limit"
            sub.add_argument("--patience", type=_factor, default=1, metavar="FACTOR", help=text)
        return sub

    init = command("init", "write a matrix, pins and recipes into the current folder")
    init.add_argument("--name", help="of your runtime; default: llama-runtime")
    pin = command("pin", "move the source pin, and show how the ABI changes")
    text = "a commit, a tag, llama-cpp-python==VERSION, or llama-cpp-python for its newest"
    pin.add_argument("target", help=text)
    pin.add_argument("--git", metavar="URL", help="default: the pin's repository, or upstream's")
    pin.add_argument("--report", type=Path, metavar="FILE", help="write Markdown there too")
    pin.add_argument("--dry-run", action="store_true", help="leave the pin as it is")
    command("list", "list each platform's variants, building nothing")
    machine = command("explain", "show what a machine gets, and why").add_mutually_exclusive_group(
        required=True
    )
    machine.add_argument("--host", type=Path, metavar="FILE", help="a described machine")
    machine.add_argument("--report", type=Path, metavar="FILE", help="output of doctor --json")
    release = command("release", "build, audit, smoke-test and package the quick set")
    add_release_options(release)
    add_share_option(command("build", "compile the core and one module, and print its path"))
    command("audit", "check the core's and one module's instructions and linking")
    smoke = command("smoke", "run one variant through the gibberish gate")
    smoke.add_argument("--on", action="append", choices=MACHINES, help="default: all but bochs")
    smoke.add_argument("--whole", action="store_true", help="every case, under an emulator too")
    gate = command("gate", "run a release's variants on this machine, offline")
    text = "default: its GPU variants or, if it has none, all"
    gate.add_argument("--variant", action="append", help=text)
    gate.add_argument("--all", action="store_true", help="its CPU variants too")
    gate.add_argument("--on", action="append", choices=GPU_MACHINES, help="default: native")
    _add_bench_options(
        command("bench", "time the variants beside a native and conda-forge's build")
    )
    publish = command("publish", "add a release to a site")
    publish.add_argument("--url", help="where the site is served, for its constraints files")
    publish.add_argument("--tag", help="of the GitHub release; default: v and the version")
    yank = command("yank", "withdraw a release from all who do not ask for exactly that version")
    yank.add_argument("version")
    why = yank.add_mutually_exclusive_group()
    why.add_argument("--reason", default="", metavar="TEXT", help="shown to those who do")
    why.add_argument("--undo", action="store_true", help="take a yank back")
    lock = command("lock", "solve each toolchain's specs again and rewrite its pin")
    lock.add_argument("toolchains", nargs="*", metavar="TOOLCHAIN", help="default: all")
    reference = command("reference", "make the gate's reference values in pins/ anew")
    reference.add_argument("which", choices=("model", "audio"))
    command("reproduce", "make a release twice, with no cache, and compare the two")
    plan = command("plan", "print the jobs of a release on GitHub Actions, as JSON")
    text = "the label of a Linux runner with a GPU, for the gate"
    plan.add_argument("--gpu-runner", default="", metavar="LABEL", help=text)
    plan.add_argument("--pins", type=Path, metavar="DIR", help="write the pins for the jobs there")
    plan.add_argument("--commit", default="", help="put this llama.cpp commit into those pins")
    wheels = command("wheels", "make and test one platform's wheels with cibuildwheel")
    text = "default: wheelhouse"
    wheels.add_argument("--to", type=Path, default="wheelhouse", metavar="DIR", help=text)
    gather = command("gather", "join the jobs' parts into one release")
    text = "ship these, from `llamaship wheels`"
    gather.add_argument("--wheels", type=Path, metavar="DIR", help=text)
    install = command("install", "unpack a release's runtime, and test it on this machine")
    install.add_argument("--to", type=Path, required=True, metavar="DIR", help="an empty folder")
    command("key", "print a cache key for the release that this machine would make")
    return parser
