"""`llamaship upload`."""

from argparse import ArgumentParser, Namespace

from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.cli.options import add_dist, add_matrix, project_of
from llamaship.cli.terminal import say
from llamaship.errors import InputError
from llamaship.publish.index import check_wheels, unpacked_names, upload, upload_order
from llamaship.publish.statuses import require_statuses


def add_arguments(parser: ArgumentParser) -> None:
    add_matrix(parser)
    add_dist(parser)
    parser.add_argument("--repository-url", metavar="URL", help="default: twine's")
    text = "the index's limit for a file; default: %(default)s"
    parser.add_argument("--size-limit", type=int, default=100, metavar="MIB", help=text)
    parser.add_argument("--start-at", metavar="WHEEL", help="leave out those that come before it")
    parser.add_argument("--dry-run", action="store_true", help="only check, and list the wheels")


def run(options: Namespace) -> None:
    release = ReleaseDir(options.dist)
    require_statuses(project_of(options), release)
    wheels = upload_order(release)
    check_wheels(wheels, options.size_limit)
    names = [wheel.name for wheel in wheels]
    if options.start_at and options.start_at not in names:
        raise InputError(f"--start-at: the release has no {options.start_at[:200]}")
    if others := unpacked_names(wheels):
        say(f"Extras also ask for these names, which you must own too: {', '.join(others)}")
    for wheel in wheels[names.index(options.start_at) if options.start_at else 0 :]:
        say(wheel.name)
        if not options.dry_run:
            upload(wheel, options.repository_url)
