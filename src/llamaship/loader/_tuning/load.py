"""Tells whether other programs want the CPUs, which would make any timing noise."""

import hashlib
import time
from concurrent.futures import ThreadPoolExecutor

_SECONDS = 0.15
# Of the time that its threads ask for. One busy program on two CPUs leaves at most 0.75.
_LEAST_SHARE = 0.85


def is_busy(threads: int) -> bool:
    """Whether so many threads have to wait for a CPU."""
    data = bytes(1 << 20)
    start = time.monotonic()
    used_before = time.process_time()

    def work(_: int) -> None:
        while time.monotonic() < start + _SECONDS:
            # Python's lock is free meanwhile.
            hashlib.sha256(data)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, range(threads)))
    used = time.process_time() - used_before
    return used < _LEAST_SHARE * threads * (time.monotonic() - start)
