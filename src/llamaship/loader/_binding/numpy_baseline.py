"""NumPy's wheels from 2.4 on need x86-64-v2, and die of an illegal instruction on an older CPU."""

import importlib.metadata

from .._errors import LoadError
from .._find.system import version

_FIRST_FOR_V2 = 2, 4


def refuse_newer_numpy() -> None:
    try:
        numpy = importlib.metadata.distribution("numpy")
    except importlib.metadata.PackageNotFoundError:
        return
    # One that was compiled here has the plain tag linux_x86_64, and its own baseline.
    is_published = "-linux_" not in (numpy.read_text("WHEEL") or "-linux_")
    if is_published and version(numpy.version) >= _FIRST_FOR_V2:
        raise LoadError(
            f"NumPy {numpy.version} needs SSE4.2 and POPCNT, which this CPU lacks. Install "
            '"numpy<2.4", or give the virtual machine the CPU type of its host.'
        )
