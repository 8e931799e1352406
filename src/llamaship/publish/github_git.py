"""Files, commits and branches of a repository on GitHub, through its API."""

import base64
from collections.abc import Mapping
from urllib.parse import quote

from llamaship.publish.github_api import Api


def head_of(api: Api, branch: str) -> str | None:
    reply = api.call("GET", f"/git/ref/heads/{quote(branch)}", accept=[404])
    return str(reply.json()["object"]["sha"]) if reply.ok else None


def read_file(api: Api, path: str, commit: str) -> bytes | None:
    reply = api.call(
        "GET",
        f"/contents/{quote(path)}",
        accept=[404],
        params={"ref": commit},
        headers={"Accept": "application/vnd.github.raw+json"},
    )
    return reply.content if reply.ok else None


def tree_of(api: Api, commit: str) -> str:
    return str(api.call("GET", f"/git/commits/{commit}").json()["tree"]["sha"])


def add_commit(api: Api, files: Mapping[str, bytes], message: str, parent: str | None) -> str:
    """The parent's other files stay. No branch moves."""
    blob = {"mode": "100644", "type": "blob"}
    entries = [{"path": path, **blob, **_content(api, data)} for path, data in files.items()]
    body = {"tree": entries, **({"base_tree": tree_of(api, parent)} if parent else {})}
    tree = api.call("POST", "/git/trees", json=body).json()["sha"]
    commit = {"message": message, "tree": tree, "parents": [parent] if parent else []}
    return str(api.call("POST", "/git/commits", json=commit).json()["sha"])


def _content(api: Api, data: bytes) -> dict[str, str]:
    """A tree can hold only text itself. That saves a request for each page."""
    if data.isascii():
        return {"content": data.decode()}
    blob = {"content": base64.b64encode(data).decode(), "encoding": "base64"}
    return {"sha": api.call("POST", "/git/blobs", json=blob).json()["sha"]}


def add_ref(api: Api, ref: str, commit: str) -> bool:
    """False if GitHub refuses, as it does for one that exists."""
    return api.call("POST", "/git/refs", accept=[422], json={"ref": ref, "sha": commit}).ok


def move_branch(api: Api, branch: str, commit: str, *, force: bool = False) -> bool:
    """False if the branch is protected or, without `force`, has moved meanwhile."""
    move = {"sha": commit, "force": force}
    return api.call("PATCH", f"/git/refs/heads/{quote(branch)}", accept=[409, 422], json=move).ok


def start_workflow(api: Api, file: str, branch: str) -> None:
    """What a workflow's token pushes or opens starts no workflow, but this does."""
    api.call("POST", f"/actions/workflows/{file}/dispatches", json={"ref": branch})
