"""The manifest's `parts`: all that `fetch` must know to choose among archives it does not have."""

import gzip
import io
import json
from collections.abc import Mapping
from pathlib import Path


def describe_part(
    dist: Path, archive: str, platform: str, component: str, tree: Mapping[str, bytes]
) -> dict[str, object]:
    descriptor = json.loads(tree[f"components/{component}.json"])
    with gzip.open(dist / archive) as stream:
        unpacked = stream.seek(0, io.SEEK_END)
    return {
        "platform": platform,
        "part": component,
        "archive": archive,
        "unpacked_size": unpacked,
        "descriptor": {key: value for key, value in descriptor.items() if key != "files"},
    }
