"""`llamaship kit`."""

import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.cli.options import add_dist, add_variants
from llamaship.cli.terminal import say, user_cache
from llamaship.kit.packing import choose_entries, write_kit


def _python(text: str) -> str:
    if not re.fullmatch(r"3\.(1[1-9]|[2-9][0-9])", text):
        raise ArgumentTypeError(f"{text!r} is not a version from 3.11 on, such as 3.12")
    return text


def add_arguments(parser: ArgumentParser) -> None:
    add_dist(parser)
    parser.add_argument("--platform", help="default: the release's first")
    add_variants(parser, "default: its GPU variants or, if it has none, all")
    text = "the other machine's; default: this one's"
    parser.add_argument("--python", type=_python, metavar="VERSION", help=text)
    parser.add_argument("--with-model", action="store_true", help="the real model too: 270 MB")
    text = "default: %(default)s"
    parser.add_argument("--to", type=Path, default="gate-kit.pyz", metavar="FILE", help=text)


def run(options: Namespace) -> None:
    release = ReleaseDir(options.dist)
    entries = choose_entries(release, options.platform, options.variant)
    python = options.python or ".".join(map(str, sys.version_info[:2]))
    write_kit(release, entries, python, options.to, user_cache(), with_model=options.with_model)
    say(f"Wrote {options.to}, {options.to.stat().st_size / 1e6:.1f} MB. On the other machine, run:")
    say(f"  python{python} {options.to.name}")
