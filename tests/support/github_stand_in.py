"""A stand-in for one repository on GitHub: the REST API, its release downloads, and its Pages.

It has short pages, so that every list needs several. The rest follows GitHub's documentation:
- "REST API endpoints for" releases, release assets, Git database, pull requests, workflows and
  GitHub Pages;
- "Immutable releases": once such a release is published, its assets cannot be added or deleted;
- "Troubleshooting the REST API": a token that lacks a permission gets 403, with a header that
  names it. Turning Pages on takes `administration`, which a workflow's token never has;
- "Securing your GitHub Pages site with HTTPS": a custom domain is http:// until HTTPS is enforced.
"""

import base64
import hashlib
import itertools
import json
import re
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote, urlsplit

REPOSITORY, TOKEN = "acme/runtimes", "stand-in-token"
PAGE_SIZE = 8
NOT_FOUND = 404, {"message": "Not Found"}
# The permission to write that a request needs. The first that matches counts.
_NEEDS = {
    "GET ": None,
    "POST /pages$": "administration",
    "POST /pages/builds": "pages",
    "POST /actions/": "actions",
    r"\w+ /pulls": "pull-requests",
    "": "contents",
}


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Fault:
    pattern: str
    # Takes the request and the function that would have answered it. None cuts the connection.
    reply: object
    skip: int
    times: int


def _sha(data):
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest()


def _handler(answer):
    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            url, body = (
                urlsplit(self.path),
                self.rfile.read(int(self.headers["Content-Length"] or 0)),
            )
            query = dict(parse_qsl(url.query))
            if not (
                reply := answer(Request(self.command, unquote(url.path), query, self.headers, body))
            ):
                return
            status, content, headers = (*reply, {})[:3]
            data = content if isinstance(content, bytes) else json.dumps(content).encode()
            self.send_response(status)
            kind = "application/octet-stream" if data is content else "application/json"
            for name, value in {
                "Content-Type": kind,
                "Content-Length": len(data),
                **headers,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(data)

        do_GET = do_HEAD = do_POST = do_PATCH = do_DELETE = respond

        def log_message(self, *_):
            pass

    return Handler


class GitHubStandIn:
    def __init__(self, serve):
        self.web_handler = _handler(self._web)
        self.api, self.web = serve(_handler(self._api)), serve(self.web_handler)
        self.site = f"{self.web}/pages"
        self.private = self.immutable_releases = False
        self.builds_pages = True
        self.permissions = {"contents", "pages", "administration", "pull-requests", "actions"}
        # By the file of each workflow that has the trigger workflow_dispatch: what a run does.
        self.workflows = {}
        self.pulls, self.tags, self.dispatches = [], {}, []
        # The address of a custom domain for which HTTPS is not enforced.
        self.domain = None
        self.protected = set()
        self.pages, self.served, self.refs = None, {}, {}
        self.releases, self.assets, self.log, self.web_log = {}, {}, [], []
        self._trees, self._commits, self._faults, self._ids = {}, {}, [], itertools.count(1)
        self._blobs = {}

    def fail(self, pattern, reply, *, skip=0, times=1):
        """`pattern` is for "METHOD /path", below the repository."""
        answer = reply if callable(reply) else lambda *_: reply
        self._faults.append(Fault(pattern, answer, skip, times))

    def recover(self):
        self._faults.clear()

    def add_release(self, tag_name, *, draft=False, name=None, body=None, **rest):
        number = next(self._ids)
        upload = f"{self.api}/repos/{REPOSITORY}/releases/{number}/assets{{?name,label}}"
        about = {"id": number, "tag_name": tag_name, "draft": draft, "name": name, "body": body}
        self.releases[number] = about | rest | {"upload_url": upload}
        self.releases[number]["immutable"] = self.immutable_releases and not draft
        return self.releases[number]

    def add_asset(self, release, name, data, state="uploaded"):
        number, name = next(self._ids), re.sub(r"[^\w.+-]", ".", name)
        about = {"id": number, "name": name, "state": state, "size": len(data)}
        self.assets[number] = release["id"], about, data
        return about

    def files_of(self, release):
        return {a["name"]: data for home, a, data in self.assets.values() if home == release["id"]}

    def branch(self, name="gh-pages"):
        return self._trees[self._commits[self.refs[name]]["tree"]]

    def push(self, files, name="gh-pages"):
        """Somebody else's commit."""
        parents = [self.refs[name]] if name in self.refs else []
        tree = self._keep(self._trees, (self.branch(name) if parents else {}) | files)
        self.refs[name] = self._keep(self._commits, {"tree": tree, "parents": parents})

    def _keep(self, store, value):
        store[sha := _sha(str(next(self._ids)).encode())] = value
        return sha

    def _web(self, request):
        self.web_log.append(request)
        if found := re.fullmatch(r"/storage/(\d+)", request.path):
            return 200, self.assets[int(found[1])][2]
        if found := re.fullmatch(f"/{REPOSITORY}/releases/download/(.+)/(.+)", request.path):
            for number, (home, asset, _) in self.assets.items():
                release = self.releases[home]
                if not release["draft"] and (release["tag_name"], asset["name"]) == found.groups():
                    return 302, b"", {"Location": f"{self.web}/storage/{number}"}
        path = re.sub("/$", "/index.html", request.path).removeprefix("/pages/")
        if path not in self.served:
            return 404, b"<html>There is no such page.</html>"
        return 200, self.served[path], {"Content-Type": "text/html"} if ".html" in path else {}

    def _api(self, request):
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}
        self.log.append(
            line := f"{request.method} {request.path.removeprefix(f'/repos/{REPOSITORY}')}"
        )

        def answer():
            needed = next((name for text, name in _NEEDS.items() if re.match(text, line)), None)
            if needed and needed not in self.permissions:
                header = {"X-Accepted-GitHub-Permissions": f"{needed}=write"}
                return 403, {"message": "Resource not accessible by integration"}, header
            for pattern, method in self._ROUTES.items():
                if found := re.fullmatch(pattern, line):
                    return method(self, request, *found.groups())
            return NOT_FOUND

        for fault in self._faults:
            if fault.times and re.fullmatch(fault.pattern, line):
                fault.skip -= 1
                if fault.skip < 0:
                    fault.times -= 1
                    return fault.reply(request, answer)
        return answer()

    def _paged(self, request, items):
        page = int(request.query.get("page", 1))
        more = {"Link": f'<{self.api}{request.path}?page={page + 1}>; rel="next"'}
        shown = items[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
        return 200, shown, more if len(items) > page * PAGE_SIZE else {}

    def _repository(self, _):
        return 200, {"private": self.private, "html_url": f"{self.web}/{REPOSITORY}"}

    def _get_pages(self, _):
        # The loopback address stands for one at github.io, where HTTPS is always enforced.
        address = {"html_url": f"{self.domain or self.site}/", "https_enforced": not self.domain}
        return (200, self.pages | address) if self.pages else NOT_FOUND

    def _start_pages(self, request):
        if request.json["source"]["branch"] not in self.refs:
            return 422, {"message": "The branch must exist"}
        self.pages = {"build_type": "legacy", **request.json}
        return 201, self.pages

    def _build_pages(self, _):
        if self.builds_pages:
            source = self.pages["source"]
            start, files = f"{source['path']}/".lstrip("/"), self.branch(source["branch"])
            self.served = {
                p.removeprefix(start): d for p, d in files.items() if p.startswith(start)
            }
        return 201, {"status": "queued"}

    def _get_ref(self, _, name):
        return (200, {"object": {"sha": self.refs[name]}}) if name in self.refs else NOT_FOUND

    def _add_ref(self, request):
        _, kind, name = request.json["ref"].split("/", 2)
        refs = {"heads": self.refs, "tags": self.tags}[kind]
        if name in refs:
            return 422, {"message": "Reference already exists"}
        refs[name] = request.json["sha"]
        return 201, {}

    def _move_ref(self, request, name):
        sha, forced = request.json["sha"], request.json.get("force")
        if name in self.protected:
            return 422, {"message": "Repository rule violations found"}
        if not forced and self.refs[name] not in (sha, *self._commits[sha]["parents"]):
            return 422, {"message": "Update is not a fast forward"}
        self.refs[name] = sha
        return 200, {}

    def _contents(self, request, path):
        files = self._trees[self._commits[request.query["ref"]]["tree"]]
        if path not in files:
            return NOT_FOUND
        return 200, files[path] if ".raw" in request.headers["Accept"] else {"type": "file"}

    def _get_commit(self, _, sha):
        return 200, {"tree": {"sha": self._commits[sha]["tree"]}}

    def _add_commit(self, request):
        return 201, {"sha": self._keep(self._commits, request.json)}

    def _get_tree(self, _, sha):
        entries = [{"path": path, "sha": _sha(data)} for path, data in self._trees[sha].items()]
        return 200, {"tree": entries, "truncated": False}

    def _add_blob(self, request):
        assert request.json["encoding"] == "base64"
        data = base64.b64decode(request.json["content"])
        self._blobs[_sha(data)] = data
        return 201, {"sha": _sha(data)}

    def _add_tree(self, request):
        files = {
            entry["path"]: self._blobs[entry["sha"]]
            if "sha" in entry
            else entry["content"].encode()
            for entry in request.json["tree"]
        }
        base = self._trees.get(request.json.get("base_tree"), {})
        return 201, {"sha": self._keep(self._trees, base | files)}

    def _list_pulls(self, request):
        owner, _, branch = request.query["head"].partition(":")
        assert REPOSITORY.startswith(f"{owner}/")
        wanted = branch, request.query["state"]
        return 200, [pull for pull in self.pulls if (pull["head"], pull["state"]) == wanted]

    def _add_pull(self, request):
        pull = request.json
        is_open = any((p["head"], p["state"]) == (pull["head"], "open") for p in self.pulls)
        if is_open or self.refs[pull["head"]] == self.refs[pull["base"]]:
            return 422, {"message": "Validation Failed"}
        number = len(self.pulls) + 1
        address = f"{self.web}/{REPOSITORY}/pull/{number}"
        self.pulls.append(pull | {"number": number, "state": "open", "html_url": address})
        return 201, self.pulls[-1]

    def _edit_pull(self, request, number):
        self.pulls[int(number) - 1] |= request.json
        return 200, self.pulls[int(number) - 1]

    def _dispatch(self, request, file):
        if file not in self.workflows:
            return NOT_FOUND
        self.dispatches.append((file, request.json["ref"]))
        self.workflows[file]()
        return 204, b""

    def _list_releases(self, request):
        return self._paged(request, list(self.releases.values())[::-1])

    def _add_release(self, request):
        return 201, self.add_release(**request.json)

    def _edit_release(self, request, number):
        release = self.releases[int(number)]
        # Not documented, but widely reported.
        if release["draft"]:
            release["tag_name"] = f"untagged-{number}"
        release |= request.json
        release["immutable"] = self.immutable_releases and not release["draft"]
        return 200, release

    def _list_assets(self, request, number):
        return self._paged(
            request, [a for home, a, _ in self.assets.values() if home == int(number)]
        )

    def _upload(self, request, number):
        release, name = self.releases[int(number)], request.query["name"]
        if release["immutable"]:
            return 422, {"message": "Cannot upload assets to an immutable release."}
        if name in self.files_of(release):
            return 422, {"message": "Validation Failed", "errors": [{"code": "already_exists"}]}
        return 201, self.add_asset(release, name, request.body)

    def _download(self, request, number):
        if request.headers["Accept"] != "application/octet-stream":
            return 200, self.assets[int(number)][1]
        return 302, b"", {"Location": f"{self.web}/storage/{number}"}

    def _delete(self, _, number):
        if int(number) in self.assets and self.releases[self.assets[int(number)][0]]["immutable"]:
            return 422, {"message": "Cannot delete asset from an immutable release"}
        return (204, b"") if self.assets.pop(int(number), None) else NOT_FOUND

    def failed_upload(self, request, _):
        """A reply for `fail`."""
        release = self.releases[int(request.path.split("/")[-2])]
        self.add_asset(release, request.query["name"], b"", "starter")
        return 502, b"<html>Bad Gateway</html>"

    _ROUTES = {  # noqa: RUF012
        "GET ": _repository,
        "GET /pages": _get_pages,
        "POST /pages": _start_pages,
        "POST /pages/builds": _build_pages,
        "GET /git/ref/heads/(.+)": _get_ref,
        "POST /git/refs": _add_ref,
        "PATCH /git/refs/heads/(.+)": _move_ref,
        "GET /contents/(.+)": _contents,
        "GET /git/commits/(.+)": _get_commit,
        "POST /git/commits": _add_commit,
        "GET /git/trees/(.+)": _get_tree,
        "POST /git/blobs": _add_blob,
        "POST /git/trees": _add_tree,
        "GET /pulls": _list_pulls,
        "POST /pulls": _add_pull,
        r"PATCH /pulls/(\d+)": _edit_pull,
        "POST /actions/workflows/(.+)/dispatches": _dispatch,
        "GET /releases": _list_releases,
        "POST /releases": _add_release,
        r"PATCH /releases/(\d+)": _edit_release,
        r"GET /releases/(\d+)/assets": _list_assets,
        r"POST /releases/(\d+)/assets": _upload,
        r"GET /releases/assets/(\d+)": _download,
        r"DELETE /releases/assets/(\d+)": _delete,
    }
