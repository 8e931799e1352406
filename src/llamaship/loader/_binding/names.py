"""`NAME==VERSION`, as a pin, a site and `fetch --binding` all spell a release of a binding."""

from __future__ import annotations

import re

from .llama_cpp import DISTRIBUTION

# The name under which upstream's build numbers are listed.
UPSTREAM = "llama.cpp"
_NAME = r"@?\w[\w./-]{0,213}"
_VERSION = r"\w[\w.!-]{0,63}"


def binding_key(text: str) -> str | None:
    """One spelling for all that mean the same release, or None if the text names none.

    A version alone is llama-cpp-python's.
    """
    name, equals, version = (part.strip() for part in text.partition("="))
    if not equals:
        name, version = "", name
    name = name or DISTRIBUTION
    # A local version or build metadata names the same source.
    version = version.lstrip("=").partition("+")[0].strip()
    version = re.sub(r"^[vV](?=\d)", "", version)
    if not re.fullmatch(_NAME, name, re.ASCII) or not re.fullmatch(_VERSION, version, re.ASCII):
        return None
    name = re.sub(r"[-_.]+", "-", name.lower())
    if name == "llama-cpp":
        name = UPSTREAM
        version = f"b{version}" if version.isdecimal() else version
    return f"{name}=={version}"


def served(binding: str | None, bindings: list[str]) -> list[str]:
    """All that a release fits, from its two keys on a site. Older releases have only the first."""
    first = [f"{DISTRIBUTION}=={binding}"] if binding else []
    return list(dict.fromkeys([*first, *bindings]))
