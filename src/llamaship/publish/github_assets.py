"""A release's files, as the assets of a GitHub release."""

import hashlib
import itertools
from functools import partial
from typing import Any

from llamaship.artifacts.component import File
from llamaship.artifacts.manifest import MANIFEST
from llamaship.errors import ShipError
from llamaship.progress import Progress
from llamaship.publish.bundle import Bundle
from llamaship.publish.catalog import Listed, is_served_by_site
from llamaship.publish.github_api import Api, PassingError
from llamaship.publish.site import NEW_VERSION

_LARGEST_ASSET = 2**31
_NOTES = "llama.cpp `"


def open_tag(api: Api, tag: str, manifest: Listed) -> str:
    """The tag or, if its release is immutable and lacks these files, one that goes beside it.

    A release that is made on GitHub's web page is closed before any build starts.
    """
    closed = {r["tag_name"]: r for r in api.listed("/releases") if r.get("immutable")}

    def takes_files(name: str) -> bool:
        if name not in closed:
            return True
        # We publish a release only when it is whole, so its manifest speaks for every file.
        asset = _assets(api, closed[name]).get(manifest.name)
        return bool(asset) and api.retried(partial(_hash, api, asset)) == manifest.sha256

    # They do not start with v, which would start the release workflow again.
    others = (f"files-{number}-{tag}" for number in itertools.count(1))
    return next(filter(takes_files, itertools.chain([tag], others)))


def require_room(api: Api, tag: str) -> None:
    for release in api.listed("/releases"):
        visible = not (release["draft"] or release.get("immutable"))
        if release["tag_name"] == tag and visible and MANIFEST in _assets(api, release):
            raise ShipError(f"the GitHub release {tag} has a {MANIFEST} already. {NEW_VERSION}")


def store_assets(api: Api, bundle: Bundle, tag: str, progress: Progress, *, repair: bool) -> None:
    """The release stays a draft, which nobody else sees, until every file has been read back.

    With `repair`, the site lists these very files, so an asset with other content is damaged.
    """
    assets = (name for name in bundle.files if not is_served_by_site(name))
    files = {name.rpartition("/")[2]: bundle.files[name] for name in assets}
    for name, file in files.items():
        if file.path.stat().st_size >= _LARGEST_ASSET:
            raise ShipError(f"{name} is too large for GitHub, whose limit is 2 GiB")
    release = api.retried(lambda: _find_or_draft(api, bundle, tag))
    with progress.task(f"upload {len(files)} files") as advance:
        found = _assets(api, release)
        whole = {
            name
            for name in files.keys() & found.keys()
            if found[name]["state"] == "uploaded"
            and api.retried(partial(_hash, api, found[name])) == files[name].sha256
        }
        for name in sorted(files.keys() & found.keys() - whole):
            if not (repair or release["draft"]) and found[name]["state"] == "uploaded":
                raise ShipError(
                    f"the GitHub release {tag} has another {name}. {NEW_VERSION} "
                    "If the tag is another runtime's, name a new one with --tag."
                )
        if release.get("immutable") and (lost := sorted(files.keys() - whole)):
            raise ShipError(f"the GitHub release {tag} is immutable, and lacks {lost[0]}")
        if _is_own_draft(release, bundle):
            # An earlier attempt may have had variants that this one has not.
            for name in found.keys() - files.keys():
                _delete(api, found[name])
        for number, name in enumerate(sorted(files.keys() - whole), len(whole) + 1):
            _upload(api, release, name, files[name], found.get(name))
            advance(number, len(files))
    if release["draft"]:
        # A draft that is changed without its tag being named again loses the tag.
        api.call("PATCH", f"/releases/{release['id']}", json={"draft": False, "tag_name": tag})


def _find_or_draft(api: Api, bundle: Bundle, tag: str) -> Any:
    # Asking by tag would not find a draft.
    found = [release for release in api.listed("/releases") if release["tag_name"] == tag]
    if found:
        return min(found, key=lambda release: release["draft"])
    own = bundle.release
    about = {"tag_name": tag, "name": own.label, "body": f"{_NOTES}{own.commit}`"}
    flags = {"draft": True, "prerelease": own.prerelease}
    return api.once("POST", "/releases", json={**about, **flags}).json()


def _is_own_draft(release: Any, bundle: Bundle) -> bool:
    named = release["name"] == bundle.release.label and (release["body"] or "").startswith(_NOTES)
    return bool(release["draft"] and named)


def _delete(api: Api, asset: Any) -> None:
    api.call("DELETE", f"/releases/assets/{asset['id']}", accept=[404])


def _assets(api: Api, release: Any) -> dict[str, Any]:
    return {asset["name"]: asset for asset in api.listed(f"/releases/{release['id']}/assets")}


def _upload(api: Api, release: Any, name: str, file: File, left: Any) -> None:
    """`left` is what an earlier run's failed upload has left, which blocks the name."""
    attempts = itertools.count()

    def attempt() -> None:
        # Not listed before each file: a workflow's token may make 1,000 requests an hour.
        if blocking := _assets(api, release).get(name) if next(attempts) else left:
            _delete(api, blocking)
        _send(api, release, name, file)

    api.retried(attempt)


def _send(api: Api, release: Any, name: str, file: File) -> None:
    with file.path.open("rb") as content:
        asset = api.once(
            "POST",
            release["upload_url"].partition("{")[0],
            params={"name": name},
            headers={"Content-Type": "application/octet-stream"},
            data=content,
        ).json()
    if asset["name"] == name and _hash(api, asset) == file.sha256:
        return
    _delete(api, asset)
    if asset["name"] != name:
        raise ShipError(f"GitHub renames {name} to {asset['name']}, which pip would not take")
    raise PassingError(f"{name} did not read back as it was uploaded")


def _hash(api: Api, asset: Any) -> str:
    digest = hashlib.sha256()
    headers = {"Accept": "application/octet-stream"}
    with api.once("GET", f"/releases/assets/{asset['id']}", headers=headers, stream=True) as reply:
        for chunk in reply.iter_content(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()
