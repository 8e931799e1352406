"""What a pin follows: a binding's releases, a series of tags, or a branch."""

from llamaship.cache import Cache
from llamaship.config.project import Project
from llamaship.errors import InputError
from llamaship.loader._messages.urls import without_login
from llamaship.pipeline.pin_targets import Target
from llamaship.source.pins import UPSTREAM
from llamaship.source.tags import newest_tag

_FIRST_BUILD = "b1"


def followed_target(project: Project, cache: Cache) -> Target:
    """The newest of it."""
    pin = project.source
    if pin.sdist:
        return Target("sdist", pin.sdist.name)
    if pin.package:
        registry, package = pin.package
        return Target(registry, package.name)
    if pin.branch:
        return Target("branch", pin.branch)
    url = str(pin.git)
    is_upstream = without_login(url).rstrip("/").removesuffix(".git") == UPSTREAM
    if not (tag := pin.build or pin.tag or (_FIRST_BUILD if is_upstream else None)):
        raise InputError(
            f"the pin is one commit of {without_login(url)}, and follows nothing. Pin a tag with a "
            "number in it, or a branch:\n  llamaship pin --branch NAME"
        )
    return Target("git", newest_tag(url, tag, project.root, cache))
