"""Where `publish` and `yank` find the site."""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from llamaship.cli.terminal import TerminalProgress
from llamaship.config.project import Project
from llamaship.config.schema import Workflows
from llamaship.errors import InputError
from llamaship.publish.folder import Folder
from llamaship.publish.github import GitHub
from llamaship.publish.site import Destination


def add_site(parser: ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("--to", metavar="DIR", help="a site in this folder")
    text = "a site in this repository's Releases and Pages; needs GITHUB_TOKEN"
    where.add_argument("--github", metavar="OWNER/NAME", help=text)


def site_of(
    options: Namespace, project: Project | None, tag: str | None = None, *, create: bool = True
) -> Destination:
    if options.github is not None:
        settings = project.matrix.workflows if project else Workflows()
        return GitHub(options.github, tag, settings, TerminalProgress(), create=create)
    if tag is not None:
        raise InputError("--tag is for --github")
    if not options.to or re.match(r"\w\w+://", options.to):
        raise InputError("--to takes a folder on this machine; --url says where it is served")
    return Folder(Path(options.to), TerminalProgress())
