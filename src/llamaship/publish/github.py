"""A site on GitHub: the files in Releases, and the pages as one commit to the branch of Pages."""

import contextlib
import hashlib
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, unquote

import requests
from dulwich.objects import Blob

from llamaship.errors import InputError, ShipError
from llamaship.loader._fetch.site import INDEX
from llamaship.loader._messages.urls import without_secrets
from llamaship.progress import Progress
from llamaship.publish.bundle import Bundle
from llamaship.publish.catalog import Release
from llamaship.publish.github_api import TIME_LIMIT, Api
from llamaship.publish.github_assets import open_tag, require_room, store_assets

_BRANCH = "gh-pages"
# GitHub gives up a deployment after ten minutes.
_DEPLOYMENT = 660
_PAUSE = 5
_SETTING = f"Under Settings, Pages, choose to deploy from the branch {_BRANCH}, and run again."
_HTTPS = "Under Settings, Pages, wait for the domain's certificate and tick Enforce HTTPS."
_PROBE = "publishing-check.txt"


class GitHub:
    def __init__(
        self, repository: str, tag: str | None, progress: Progress, *, create: bool = True
    ) -> None:
        repository = re.sub(r"^https://github\.com/|(\.git)?/*$", "", repository.strip())
        if not re.fullmatch(r"(?a)[\w-]+/(?!\.\.?$)[\w.-]+", repository):
            shown = without_secrets(repository)[:100]
            raise InputError(f"{shown!r} is not a repository, such as owner/name")
        if tag is not None and not re.fullmatch(r"(?a)\w[\w.+-]*", tag):
            raise InputError(f"{tag[:100]!r} is not a tag of letters, digits and . + - _")
        self._api = Api(repository, progress)
        self._tag = tag
        self._progress = progress
        self._create = create
        self.url = self._home = self._branch = self._prefix = self._head = ""

    @contextlib.contextmanager
    def held(self, *, writing: bool = True) -> Iterator[None]:
        """There is no lock: the branch refuses a commit whose parent is no longer its head."""
        try:
            repository = self._api.call("GET", "").json()
            if repository["private"]:
                raise InputError("the repository is private, so pip could not read its releases")
            site = self._pages()
            if site.get("build_type") == "workflow":
                raise InputError(f"a workflow deploys this repository's Pages. {_SETTING}")
            self.url = site["html_url"].rstrip("/")
            if not site.get("https_enforced"):
                self.url = _secured(self.url)
            self._home = repository["html_url"]
            self._branch = quote(site["source"]["branch"])
            self._prefix = f"{site['source']['path']}/".lstrip("/")
            head = self._api.call("GET", f"/git/ref/heads/{self._branch}").json()
            self._head = head["object"]["sha"]
            yield
        except requests.RequestException as error:
            raise ShipError(f"cannot talk to GitHub: {error}. Running again is safe.") from None

    def read(self, path: str) -> bytes | None:
        reply = self._api.call(
            "GET",
            f"/contents/{quote(self._prefix + path)}",
            accept=[404],
            params={"ref": self._head},
            headers={"Accept": "application/vnd.github.raw+json"},
        )
        return reply.content if reply.ok else None

    def file_hash(self, release: Release, name: str) -> str | None:
        digest = hashlib.sha256()
        with requests.get(release.url(name, self.url), timeout=TIME_LIMIT, stream=True) as reply:
            if reply.status_code == 404:
                return None
            reply.raise_for_status()
            for chunk in reply.iter_content(1 << 20):
                digest.update(chunk)
        return digest.hexdigest()

    def assets(self, release: Release) -> str:
        tag = open_tag(self._api, self._tag_of(release.version), release.manifest)
        return f"{self._home}/releases/download/{quote(tag)}"

    def rehearse(self, version: str) -> None:
        """Only a commit that is served shows that no rule of the repository is in the way."""
        require_room(self._api, self._tag_of(version))
        note = f"llamaship could write here before it built {version}.\n".encode()
        self._change({_PROBE: note}, f"Check that {version} can be published")
        self._deploy({_PROBE: note})

    def _tag_of(self, version: str) -> str:
        return self._tag or f"v{version}"

    def write(
        self, changes: Mapping[str, bytes | None], bundle: Bundle | None, old: Release | None
    ) -> None:
        pages = {path: data for path, data in changes.items() if data is not None}
        if bundle:
            release = bundle.release
            tag = unquote(((old and old.assets) or self.assets(release)).rpartition("/")[2])
            store_assets(self._api, bundle, tag, self._progress, repair=bool(old))
            if manifest := bundle.files.get(release.manifest.name):
                pages[f"{release.folder}/{release.manifest.name}"] = manifest.path.read_bytes()
        message = f"Publish {bundle.release.label}" if bundle else "Update the list of releases"
        self._deploy({**self._change(pages, message), INDEX: pages[INDEX]})

    def _change(self, pages: Mapping[str, bytes], message: str) -> dict[str, bytes]:
        """Returns those that were not on the branch already."""
        base = self._api.call("GET", f"/git/commits/{self._head}").json()["tree"]["sha"]
        listing = self._api.call("GET", f"/git/trees/{base}", params={"recursive": 1}).json()
        present = {entry["path"]: entry["sha"] for entry in listing["tree"]}
        changed = {
            path: data
            for path, data in pages.items()
            if present.get(self._prefix + path) != Blob.from_string(data).id.decode()
        }
        if changed:
            commit = self._commit(changed, message, base)
            move = {"sha": commit, "force": False}
            ref = f"/git/refs/heads/{self._branch}"
            if not self._api.call("PATCH", ref, accept=[409, 422], json=move).ok:
                raise ShipError(
                    f"GitHub did not move {self._branch}, which is protected or has changed "
                    "meanwhile. The site is as it was; running again is safe. If a rule under "
                    "Settings, Rules or Branches covers that branch, take the branch out of it."
                )
        return changed

    def _commit(self, files: Mapping[str, bytes], message: str, base: str | None) -> str:
        blob = {"mode": "100644", "type": "blob"}
        entries = [
            {"path": self._prefix + path, **blob, "content": data.decode()}
            for path, data in files.items()
        ]
        body = {"tree": entries, **({"base_tree": base} if base else {})}
        tree = self._api.call("POST", "/git/trees", json=body).json()["sha"]
        commit = {"message": message, "tree": tree, "parents": [self._head] if base else []}
        return str(self._api.call("POST", "/git/commits", json=commit).json()["sha"])

    def _pages(self) -> Any:
        if (reply := self._api.call("GET", "/pages", accept=[404])).ok:
            return reply.json()
        if not self._create:
            raise InputError("the repository has no Pages, so it has no site")
        if not self._api.call("GET", f"/git/ref/heads/{_BRANCH}", accept=[404]).ok:
            first = self._commit({".nojekyll": b"\n"}, "Start the site", None)
            branch = {"ref": f"refs/heads/{_BRANCH}", "sha": first}
            self._api.call("POST", "/git/refs", accept=[422], json=branch)
        source = {"source": {"branch": _BRANCH, "path": "/"}}
        self._api.call("POST", "/pages", accept=[403, 404, 409], json=source)
        if not (reply := self._api.call("GET", "/pages", accept=[404])).ok:
            raise ShipError(
                f"Pages is off, and this token may not turn it on; a workflow's never may. The "
                f"branch {_BRANCH} is there now. {_SETTING}"
            )
        return reply.json()

    def _deploy(self, pages: Mapping[str, bytes]) -> None:
        if not (pending := self._unserved(pages)):
            return
        # A commit that a workflow's token made does not start a build.
        self._api.call("POST", "/pages/builds")
        with self._progress.task("wait for GitHub Pages"):
            for _ in range(_DEPLOYMENT // _PAUSE):
                if not (pending := self._unserved(pending)):
                    return
                time.sleep(_PAUSE)
        raise ShipError(
            f"the site is committed, but {self.url} does not serve the new {next(iter(pending))}. "
            "Look at the repository's Pages builds. Under Settings, Environments, github-pages "
            f"must allow the branch {unquote(self._branch)}."
        )

    def _unserved(self, pages: Mapping[str, bytes]) -> dict[str, bytes]:
        """As a user gets them: with no token."""
        pending = dict(pages)
        with contextlib.suppress(requests.RequestException):
            for path, data in pages.items():
                # The query gets past the cache in front of Pages.
                url = f"{self.url}/{quote(path)}"
                fresh = {"at": time.time_ns()}
                if requests.get(url, fresh, timeout=TIME_LIMIT).content != data:
                    break
                del pending[path]
        return pending


def _secured(url: str) -> str:
    """GitHub gives a custom domain as http:// until HTTPS is enforced."""
    secure = re.sub("^http://", "https://", url)
    try:
        requests.head(secure, timeout=TIME_LIMIT)
    except requests.RequestException as error:
        raise ShipError(f"{secure} does not answer ({error}). {_HTTPS}") from None
    return secure
