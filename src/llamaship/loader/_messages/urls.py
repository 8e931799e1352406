"""What of a URL may be shown or stored, and whether others can meddle with what it gives."""

import re

# The name of an ssh account is no secret, and the address is useless without it.
_SSH_PASSWORD = r"(ssh://[^\s/:@]+):(?!\d+/)\S*(?=@)"
# A password may hold any character unescaped. A name alone is often a token.
_USER = r"(?<!ssh)://(?:[^\s/:@\[]*:(?!\d+/)\S*|[^\s/]*)@"
_QUERY = r"\?[\w.%-]+=[^\s'\"]*"
_CONDA_TOKEN = r"(://[^\s/]+/t/)[^\s/]+"
_THIS_MACHINE = r"(?i)http://(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?(/|$)"


def without_login(text: str) -> str:
    """Each URL in the text still leads to the same place."""
    return re.sub(_USER, "://", re.sub(_SSH_PASSWORD, r"\1", text))


def without_secrets(text: str) -> str:
    """For all that is shown or logged."""
    text = re.sub(_CONDA_TOKEN, r"\1...", without_login(text))
    return re.sub(_QUERY, "?...", text)


def is_exposed(url: str) -> bool:
    """Whether it is plain HTTP to another machine."""
    return url.lower().startswith("http:") and not re.match(_THIS_MACHINE, url)
