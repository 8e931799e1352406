"""The one call of libggml's choice, `lrt_choose` in lrt.h: options in, and a report out."""

from __future__ import annotations

import ctypes
import json
import os
import sys

from .._errors import LoadError
from .._find.components import Component, package_folders
from .._find.layout import PACKAGE
from .libraries import role

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from typing import Any

# Its second argument, the user's pointer, is left unread.
_WaitCallback = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_char_p)
# For a runner to ask every driver, and to test every card.
_TIME_LIMIT = 7200
_RELAY = """
import ctypes, sys
report = ctypes.c_char_p()
ctypes.CDLL(sys.argv[1]).lrt_choose(sys.stdin.buffer.read(), None, None, ctypes.byref(report))
sys.stdout.buffer.write(report.value)
"""


def encode_options(**options: object) -> bytes:
    """With what only Python knows."""
    own = {"format_version": 1, "packages": package_folders(), "toolkits": [sys.prefix]}
    return os.fsencode(json.dumps(own | options, ensure_ascii=False))


def ask(shim: ctypes.CDLL, **options: object) -> dict[str, Any]:
    text = ctypes.c_char_p()
    request = encode_options(**options)
    interruptible(lambda waiting: shim.lrt_choose(request, waiting, None, ctypes.byref(text)))
    if not (report := _decode(text.value or b"null")):
        raise LoadError(os.fsdecode(last_error(shim)))
    return report


def ask_in_child(core: Component, **options: object) -> dict[str, Any] | None:
    """The same, for libraries that are not to be opened here. None without a report."""
    import contextlib
    import subprocess

    commands = [[role(core, "runner"), "report"]]
    # The runner may have lost its mode, or find no dynamic linker, as on NixOS.
    if not getattr(sys, "frozen", False):
        commands.append([sys.executable, "-I", "-S", "-c", _RELAY, role(core, "shim")])
    request = encode_options(**options)
    for command in commands:
        with contextlib.suppress(OSError, ValueError, subprocess.SubprocessError):
            done = subprocess.run(
                command, input=request, capture_output=True, timeout=_TIME_LIMIT, check=True
            )
            return _decode(done.stdout)
    return None


def _decode(data: bytes) -> dict[str, Any] | None:
    report: dict[str, Any] | None = json.loads(os.fsdecode(data))
    if report and (report["warnings"] or report["advice"] or report["error"]):
        from .._find.installing import with_offers

        report["warnings"] = list(map(with_offers, report["warnings"]))
        report |= {key: with_offers(report[key]) for key in ("advice", "error") if report[key]}
    return report


def last_error(shim: ctypes.CDLL) -> bytes:
    shim.lrt_last_error.restype = ctypes.c_char_p
    return bytes(shim.lrt_last_error())


def interruptible(call: Callable[[object], int]) -> int:
    """Makes a call that takes an lrt_wait_callback, and raises what a signal's handler raised."""
    raised: list[BaseException] = []
    waiting = _waiting(raised)
    next(waiting)
    status = call(_WaitCallback(waiting.send))
    if raised:
        raise raised[0]
    return status


def _waiting(raised: list[BaseException]) -> Generator[int, bytes | None, None]:
    """In a function, Ctrl-C would strike before any `try`, and ctypes would drop it."""
    try:
        while True:
            if notice := (yield 0):
                _tell(os.fsdecode(notice))
    except GeneratorExit:
        return
    except BaseException as error:
        raised.append(error)
    while True:
        yield 1


def _tell(notice: str) -> None:
    import logging

    from .._messages.terminal import say

    on_terminal = sys.stderr and sys.stderr.isatty()
    if on_terminal:
        say(notice)
    # Left as it is, logging would write a warning on that terminal a second time.
    logging.getLogger(PACKAGE).log(logging.INFO if on_terminal else logging.WARNING, notice)
