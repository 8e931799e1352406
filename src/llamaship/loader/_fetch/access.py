"""Who is trusted on the way to a site, and the login that goes to it and to nobody else."""

import base64
import contextlib
import netrc
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from .._errors import UsageError
from .._find.layout import PREFIX, setting
from .._messages.urls import is_exposed

_PORTS = {"http": 80, "https": 443}


class Access:
    def __init__(self, site: str, trusted: Sequence[str] = ()) -> None:
        """`trusted` are hosts, each with a port or for all of its ports."""
        self._site = site
        self._trusted = {host.lower() for host in trusted}
        self._token = setting("TOKEN")
        if self._token and not re.fullmatch(r"(?a)[\w.~+/=|:-]+", self._token):
            raise UsageError(f"{PREFIX}_TOKEN holds a character that no token has")

    def is_safe(self, url: str) -> bool:
        """Whether nobody on the way can read or change it, or the user says that nobody will."""
        parts = urlsplit(url)
        return not is_exposed(url) or bool({parts.hostname, parts.netloc.lower()} & self._trusted)

    def require_safe(self, other_cure: str = "") -> None:
        if not self.is_safe(self._site):
            raise UsageError(
                f"{self._site} is plain HTTP, so anyone on the way could put their own code in. "
                f"Use https{other_cure}, or pass --trusted-host {urlsplit(self._site).netloc}"
            )

    def authorization(self, url: str) -> str | None:
        """The header's value for a request."""
        if _origin(url) != _origin(self._site) or not self.is_safe(url):
            return None
        if self._token:
            return f"Bearer {self._token}"
        # Most sites need no login, so a file that cannot be read stops nothing.
        with contextlib.suppress(OSError, ValueError, netrc.NetrcParseError):
            if entry := netrc.netrc(_netrc_file()).authenticators(str(urlsplit(url).hostname)):
                name, _, password = entry
                return f"Basic {base64.b64encode(f'{name}:{password}'.encode()).decode()}"
        return None

    def login_advice(self, url: str) -> str:
        """For a request that was denied."""
        if _origin(url) != _origin(self._site):
            return ""
        if not self.is_safe(url):
            return ". A login goes over plain HTTP only to a --trusted-host"
        if self.authorization(url):
            return f". Check the login in {f'{PREFIX}_TOKEN' if self._token else _netrc_file()}"
        return f". If the site is private, set {PREFIX}_TOKEN, or put its login in {_netrc_file()}"

    @contextlib.contextmanager
    def for_installer(self) -> Iterator[dict[str, str]]:
        """The environment for pip, uv or Poetry.

        Each takes a login for one host only from a URL, which it would show, or from a netrc file.
        """
        if not self._token or not (host := urlsplit(self._site).hostname):
            yield dict(os.environ)
            return
        # The user's own index may need a login too. A host's last entry counts.
        logins = b""
        with contextlib.suppress(OSError), open(_netrc_file(), "rb") as own:
            logins = own.read()
        logins += f"\n\nmachine {host} login __token__ password {self._token}\n".encode()
        with _private_file(logins) as path:
            yield os.environ | {"NETRC": path}


@contextlib.contextmanager
def _private_file(content: bytes) -> Iterator[str]:
    """Where /proc can lead a child to it, it is in no folder, so a killed process leaves none."""
    with tempfile.TemporaryFile() as nameless:
        path = f"{os.path.realpath('/proc/self')}/fd/{nameless.fileno()}"
        if os.path.exists(path):
            nameless.write(content)
            nameless.flush()
            yield path
            return
    with tempfile.TemporaryDirectory() as private:
        with open(os.path.join(private, "netrc"), "wb") as file:
            file.write(content)
        yield file.name


def _origin(url: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or _PORTS.get(parts.scheme)


def _netrc_file() -> str:
    usual = [os.path.expanduser(os.path.join("~", name)) for name in (".netrc", "_netrc")]
    return os.environ.get("NETRC") or next(filter(os.path.exists, usual), usual[0])
