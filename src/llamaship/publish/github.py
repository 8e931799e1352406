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

from llamaship.config.schema import Workflows
from llamaship.errors import InputError, ShipError
from llamaship.loader._fetch.site import INDEX
from llamaship.progress import Progress
from llamaship.publish import github_git as git
from llamaship.publish.bundle import Bundle
from llamaship.publish.catalog import Release, is_served_by_site
from llamaship.publish.github_api import TIME_LIMIT, Api, talking
from llamaship.publish.github_assets import open_tag, require_room, store_assets

_BRANCH = "gh-pages"
# Where a workflow deploys Pages, it takes the site from this branch into this folder.
_OWN_BRANCH = "llamaship-site"
_OWN_FOLDER = "runtimes"
# GitHub gives up a deployment after ten minutes. A workflow builds its own pages before that.
_DEPLOYMENT = 660
_WORKFLOW = 1800
_PAUSE = 5
_SETTING = f"Under Settings, Pages, choose to deploy from the branch {_BRANCH}, and run again."
_STEP = (
    f"It must have the trigger workflow_dispatch, and check out the branch {_OWN_BRANCH} into "
    f"the folder {_OWN_FOLDER} of what it deploys."
)
_HTTPS = "Under Settings, Pages, wait for the domain's certificate and tick Enforce HTTPS."
_PROBE = "publishing-check.txt"


class GitHub:
    def __init__(
        self,
        repository: str,
        tag: str | None,
        settings: Workflows,
        progress: Progress,
        *,
        create: bool = True,
    ) -> None:
        if tag is not None and not re.fullmatch(r"(?a)\w[\w.+-]*", tag):
            raise InputError(f"{tag[:100]!r} is not a tag of letters, digits and . + - _")
        self._api = Api(repository, progress)
        self._tag = tag
        self._settings = settings
        self._progress = progress
        self._create = create
        self.url = self._home = self._branch = self._prefix = self._head = ""
        # The one that deploys Pages, unless GitHub does that from a branch.
        self._workflow: str | None = None

    @contextlib.contextmanager
    def held(self, *, writing: bool = True) -> Iterator[None]:
        """There is no lock: the branch refuses a commit whose parent is no longer its head."""
        with talking():
            repository = self._api.call("GET", "").json()
            if repository["private"]:
                raise InputError("the repository is private, so pip could not read its releases")
            self._home = repository["html_url"]
            site = self._pages()
            self.url = site["html_url"].rstrip("/")
            if not site.get("https_enforced"):
                self.url = _secured(self.url)
            if site.get("build_type") == "workflow":
                self._join_workflow()
            else:
                self._branch = site["source"]["branch"]
                self._prefix = f"{site['source']['path']}/".lstrip("/")
            if not (head := git.head_of(self._api, self._branch)):
                raise InputError(f"the repository has no branch {self._branch}, so it has no site")
            self._head = head
            yield

    def _join_workflow(self) -> None:
        self._workflow = self._settings.pages
        if not self._workflow:
            raise InputError(
                "a workflow deploys this repository's Pages. To keep it, name its file in the "
                f"matrix, as in `workflows: {{pages: docs.yml}}`. {_STEP}"
            )
        self.url += f"/{_OWN_FOLDER}"
        self._branch = _OWN_BRANCH
        if self._create:
            self._start_branch(_OWN_BRANCH)

    def read(self, path: str) -> bytes | None:
        return git.read_file(self._api, self._prefix + path, self._head)

    def tag_commit(self, version: str, commit: str) -> None:
        """Left to itself, GitHub tags what the default branch has become during the build."""
        tag = self._tag_of(version)
        try:
            with talking():
                is_new = git.add_ref(self._api, f"refs/tags/{tag}", commit)
        except ShipError as error:
            # A workflow's token may not tag a commit whose workflows have changed since.
            self._progress.note(f"{tag} will be on the default branch's newest commit: {error}")
            return
        if not is_new:
            self._progress.note(f"GitHub did not make the tag {tag}. If it exists, it stays.")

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
        return self._tag or self._settings.tag_of(version)

    def write(
        self, changes: Mapping[str, bytes | None], bundle: Bundle | None, old: Release | None
    ) -> None:
        pages = {path: data for path, data in changes.items() if data is not None}
        if bundle:
            release = bundle.release
            tag = unquote(((old and old.assets) or self.assets(release)).rpartition("/")[2])
            store_assets(self._api, bundle, tag, self._progress, repair=bool(old))
            for name, file in bundle.files.items():
                if name == release.manifest.name or is_served_by_site(name):
                    pages[f"{release.folder}/{name}"] = file.path.read_bytes()
        message = f"Publish {bundle.release.label}" if bundle else "Update the list of releases"
        self._deploy({**self._change(pages, message), INDEX: pages[INDEX]})

    def _change(self, pages: Mapping[str, bytes], message: str) -> dict[str, bytes]:
        """Returns those that were not on the branch already."""
        base = git.tree_of(self._api, self._head)
        listing = self._api.call("GET", f"/git/trees/{base}", params={"recursive": 1}).json()
        present = {entry["path"]: entry["sha"] for entry in listing["tree"]}
        changed = {
            path: data
            for path, data in pages.items()
            if present.get(self._prefix + path) != Blob.from_string(data).id.decode()
        }
        if changed:
            files = {self._prefix + path: data for path, data in changed.items()}
            commit = git.add_commit(self._api, files, message, self._head)
            if not git.move_branch(self._api, self._branch, commit):
                raise ShipError(
                    f"GitHub did not move {self._branch}, which is protected or has changed "
                    "meanwhile. The site is as it was; running again is safe. If a rule under "
                    "Settings, Rules or Branches covers that branch, take the branch out of it."
                )
        return changed

    def _start_branch(self, branch: str) -> None:
        if not git.head_of(self._api, branch):
            first = git.add_commit(self._api, {".nojekyll": b"\n"}, "Start the site", None)
            git.add_ref(self._api, f"refs/heads/{branch}", first)

    def _pages(self) -> Any:
        if (reply := self._api.call("GET", "/pages", accept=[404])).ok:
            return reply.json()
        if not self._create:
            raise InputError("the repository has no Pages, so it has no site")
        self._start_branch(_BRANCH)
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
        if self._workflow:
            self._start(self._workflow)
            cure = f"Look at the runs of {self._workflow}. {_STEP}"
        else:
            self._api.call("POST", "/pages/builds")
            cure = (
                "Look at the repository's Pages builds. Under Settings, Environments, "
                f"github-pages must allow the branch {self._branch}."
            )
        with self._progress.task("wait for GitHub Pages"):
            for _ in range((_WORKFLOW if self._workflow else _DEPLOYMENT) // _PAUSE):
                if not (pending := self._unserved(pending)):
                    return
                time.sleep(_PAUSE)
        path = next(iter(pending))
        raise ShipError(
            f"the site is committed, but {self.url} does not serve the new {path}. {cure}"
        )

    def _start(self, workflow: str) -> None:
        try:
            git.start_workflow(self._api, workflow, self._settings.branch)
        except ShipError as error:
            raise ShipError(f"{workflow} did not start: {error}\n{_STEP}") from None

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
