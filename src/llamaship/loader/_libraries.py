"""Opens shared libraries, and finds their functions, wherever they are installed."""

import ctypes


def check_whole(path: str) -> None:
    """Opening a truncated library is a bus error. Its section table, at its end, must be there."""
    with open(path, "rb", buffering=0) as file:
        header = file.read(48)
        if header[:4] == b"\x7fELF" and int.from_bytes(header[40:], "little") > file.seek(0, 2):
            raise OSError(f"{path} is truncated")


def open_library(path: str, mode: int = ctypes.RTLD_LOCAL) -> ctypes.CDLL:
    check_whole(path)
    try:
        return ctypes.CDLL(path, mode)
    except UnicodeDecodeError as error:
        # ctypes reads the system's message, which holds the path, as UTF-8.
        raise OSError(bytes(error.object).decode(errors="replace")) from None


def has_function(library: object, name: str) -> bool:
    try:
        return hasattr(library, name)
    except UnicodeDecodeError:
        return False
