"""Downloads a file of a toolchain."""

from http import HTTPStatus
from pathlib import Path

import requests

from llamaship.cache import file_hash
from llamaship.errors import ShipError


class NotFoundError(ShipError):
    pass


def download(url: str, path: Path, sha256: str | None = None) -> Path:
    name = url.rpartition("/")[2]
    try:
        with requests.get(url, stream=True, timeout=60) as response, path.open("wb") as file:
            response.raise_for_status()
            file.writelines(response.iter_content(1 << 20))
    except ValueError:
        # The error would quote pieces of the URL, in which a password cannot be found again.
        raise ShipError(
            f"cannot download {name}: the mirror or the proxy is no valid URL"
        ) from None
    except requests.RequestException as error:
        is_gone = error.response is not None and error.response.status_code == HTTPStatus.NOT_FOUND
        kind = NotFoundError if is_gone else ShipError
        raise kind(f"cannot download {name}: {error}") from None
    if sha256 and (found := file_hash(path)) != sha256:
        raise ShipError(f"{name} has the SHA-256 {found}, but the pin says {sha256}")
    return path
