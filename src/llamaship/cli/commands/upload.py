"""`llamaship upload`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.cli.options import add_dist, add_matrix, project_of
from llamaship.cli.terminal import say
from llamaship.errors import InputError, ShipError
from llamaship.publish.index import check_wheels, unpacked_names, upload, upload_order
from llamaship.publish.registries import CLIENTS, packages_in_order
from llamaship.publish.statuses import require_statuses


def add_arguments(parser: ArgumentParser) -> None:
    add_matrix(parser)
    add_dist(parser)
    text = "which packages; default: %(default)s"
    parser.add_argument("--kind", choices=["wheels", *CLIENTS], default="wheels", help=text)
    parser.add_argument("--repository-url", metavar="URL", help="default: the client's")
    text = "the index's limit for a wheel; default: %(default)s"
    parser.add_argument("--size-limit", type=int, default=100, metavar="MIB", help=text)
    parser.add_argument("--start-at", metavar="FILE", help="leave out those that come before it")
    parser.add_argument("--dry-run", action="store_true", help="only check, and list the files")


def run(options: Namespace) -> None:
    release = ReleaseDir(options.dist)
    require_statuses(project_of(options), release)
    if options.kind in CLIENTS:
        files = packages_in_order(release, options.kind)
    else:
        files = _wheels(release, options.size_limit)
    names = [file.name for file in files]
    if options.start_at and options.start_at not in names:
        raise InputError(f"--start-at: the release has no {options.start_at[:200]}")
    send = CLIENTS.get(options.kind, upload)
    for file in files[names.index(options.start_at) if options.start_at else 0 :]:
        say(file.name)
        if not options.dry_run and not send(file, options.repository_url):
            cure = f"To go on, run this again with --start-at {file.name}"
            raise ShipError(f"{file.name} was not uploaded. Those before it are whole. {cure}")


def _wheels(release: ReleaseDir, size_limit: int) -> list[Path]:
    wheels = upload_order(release)
    check_wheels(wheels, size_limit)
    own = f"{release.manifest.name}-"
    if others := [name for name in unpacked_names(wheels) if name.startswith(own)]:
        say(f"Extras also ask for these names, which you must own too: {', '.join(others)}")
    return wheels
