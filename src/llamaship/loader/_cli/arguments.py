"""The command line's grammar."""

import argparse
from typing import NoReturn

from .._binding.llama_cpp import DISTRIBUTION
from .._find.layout import setting
from .._messages.urls import without_secrets
from .._release import NAME, VERSION
from .run import TOOLS


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(without_secrets(message))


def _filled(text: str) -> str:
    """An unset variable in a script must not loosen a pin, or mean the current folder."""
    if not text.strip():
        raise argparse.ArgumentTypeError("is empty")
    return text.strip()


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("takes a whole number, 0 or more")
    return int(text)


def _tool(text: str) -> str:
    return text.removeprefix("llama-")


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = _Parser(
        NAME,
        description="Fetch, inspect and run a llama.cpp runtime.",
        epilog="Exit status: 0 fine, 1 a check or a download failed, 2 bad usage.",
    )
    parser.add_argument("--version", action="version", version=f"{NAME} {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True)
    doctor = commands.add_parser("doctor", help="show what is chosen on this machine, and why")
    doctor.add_argument("--json", action="store_true", help="every input of the choice")
    selftest = commands.add_parser("selftest", help="check the best variants' output here")
    selftest.add_argument("--reset", action="store_true", help="forget all verdicts instead")
    model = commands.add_parser("check", help="find out why a model gives gibberish here")
    model.add_argument("model", type=_filled, help="a GGUF file, or hf://OWNER/NAME/FILE")
    text = "put only this many layers on the GPU; default: all"
    model.add_argument("--gpu-layers", type=_count, default=-1, metavar="N", help=text)
    model.add_argument("--json", action="store_true", help="print a report for a bug")

    tune = commands.add_parser("tune", help="find the fastest CPU variant and threads here")
    how = tune.add_mutually_exclusive_group()
    how.add_argument("model", nargs="?", type=_filled, help="a GGUF file; default: a made-up one")
    how.add_argument("--reset", action="store_true", help="forget the result instead")
    install = commands.add_parser("install", help="get what this machine needs from the site")
    text = f"such as cu12, or {DISTRIBUTION}; default: what suits this machine"
    install.add_argument("extra", nargs="?", type=_filled, help=text)
    text = "the site; default: where this loader came from"
    install.add_argument("--from", dest="site", type=_filled, metavar="URL", help=text)
    install.add_argument("--dry-run", action="store_true", help="only show the command")

    fetch = commands.add_parser("fetch", help="install a runtime from a published site")
    check = commands.add_parser(
        "check-binding", help="compare a ctypes or cffi binding with the ABI"
    )
    check.add_argument("module", type=_filled, help="its import name, or a .py file")
    for command, text in ((fetch, "the site"), (check, "find the release there that fits")):
        site = command.add_argument("--from", dest="site", type=_filled, metavar="URL", help=text)
        site.required = command is fetch
        command.add_argument("--offline", action="store_true", help="use only the cache")
        command.add_argument("--cache", type=_filled, metavar="DIR", help="keep downloads there")
        again = "how often to repeat a request that failed; default: %(default)s"
        command.add_argument("--retries", type=_count, default=4, metavar="N", help=again)
        command.add_argument("--json", action="store_true", help="print the result as JSON")
    for command in (install, fetch, check):
        command.add_argument(
            "--trusted-host",
            dest="trusted",
            type=_filled,
            action="append",
            default=(setting("TRUSTED_HOST") or "").split(),
            metavar="HOST",
            help="trust plain HTTP to this host; may be repeated",
        )
    for flag, value, text in (
        ("--to", "DIR", "a new folder, or a runtime to replace"),
        ("--version", "VERSION", "default: the newest that is not yanked"),
        ("--commit", "HASH", "the newest release of this llama.cpp commit"),
        (
            "--binding",
            "[NAME==]VERSION",
            f"the newest release for it; NAME is {DISTRIBUTION} if absent",
        ),
        ("--manifest-sha256", "HASH", "exactly the release with this manifest"),
        ("--platform", "NAME", "for any machine of this platform, with every CPU variant"),
    ):
        fetch.add_argument(flag, type=_filled, metavar=value, required=flag == "--to", help=text)
    text = "this CPU or GPU variant; may be repeated"
    fetch.add_argument(
        "--variant", dest="variants", action="append", default=[], metavar="NAME", help=text
    )
    fetch.add_argument("--tools", action="store_true", help="also what `run` starts")
    text = "flat has the libraries and their data in the folder itself; default: %(default)s"
    fetch.add_argument("--layout", choices=("flat", "tree"), default="tree", help=text)

    run = commands.add_parser("run", help="start one of llama.cpp's tools, with its own arguments")
    run.add_argument("tool", type=_tool, choices=TOOLS)
    if arguments[:1] != ["run"]:
        return parser.parse_args(arguments)
    rest = arguments[3:] if arguments[2:3] == ["--"] else arguments[2:]
    return parser.parse_args(arguments[:2], argparse.Namespace(arguments=rest))
