"""The self-test of a runtime whose data is selftest.zip. A later runner judges by itself.

That file has, for each type, a GGUF header, a few quantised blocks, and the logits that NumPy
computed for a model assembled from them. The weights are those blocks, in a seeded order.
"""

from __future__ import annotations

import hashlib
import json
import os
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Sequence

from .._runner import Stop, ask, open_steps, step, token_bytes
from .outcome import Verdict

# Address space, of which little is touched.
_MEGABYTES = 256


def draw(seed: str, blocks: int, count: int) -> bytes:
    """Indices below `blocks`, a power of two up to 256. Unlike `random`, SHAKE never changes."""
    table = bytes(value % blocks for value in range(256))
    return hashlib.shake_128(seed.encode()).digest(count).translate(table)


def run_selftest(
    runner: str, module: str, data: str, timeout: float, gpu: Sequence[bytes], only: Sequence[str]
) -> Verdict:
    try:
        with zipfile.ZipFile(data) as archive, tempfile.TemporaryDirectory() as scratch:
            opening = [step("reserve", b"", _MEGABYTES), step("module", module), *gpu]
            return _run(archive, scratch, runner, opening, timeout, bool(gpu), only)
    except (OSError, MemoryError, KeyError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        return Verdict(f"could not be prepared: {str(error) or 'out of memory'}", conclusive=False)


def _run(
    archive: zipfile.ZipFile,
    scratch: str,
    runner: str,
    steps: list[bytes],
    timeout: float,
    gpu: bool,
    only: Sequence[str],
) -> Verdict:
    plan = json.loads(archive.read("plan.json"))
    batches = plan["batches"] + (plan["gpu_batches"] if gpu else [])
    owners = ["the start", *["loading"] * (len(steps) - 1)]
    first_logits = {}
    for name in only or plan["types"]:
        case = plan["types"][name]
        pool = archive.read(f"{name}.blocks")
        size = case["block_bytes"]
        blocks = [pool[start : start + size] for start in range(0, len(pool), size)]
        path = os.path.join(scratch, f"{name}.gguf")
        with open(path, "wb") as file:
            file.write(archive.read(f"{name}.header"))
            file.write(b"".join(map(blocks.__getitem__, draw(name, len(blocks), case["blocks"]))))
        steps += open_steps(path, threads=1, context=256, batch=32 if gpu else 16)
        first_logits[name] = len(steps)
        steps += [step("logits", token_bytes(batch), 1) for batch in batches]
        steps += [step("work")] if gpu else []
        owners += [name] * (len(steps) - len(owners))

    outcome = ask(runner, steps, timeout)
    if outcome.problem:
        where = owners[min(len(outcome.replies), len(owners) - 1)]
        blamed = bool(outcome.replies) and not outcome.problem.circumstantial
        if gpu:
            blamed = blamed and where != "loading" and outcome.problem.stop is Stop.CRASHED
        return Verdict(f"{outcome.problem}, at {where}", blamed)
    for name, index in first_logits.items():
        if gpu and name in plan["gpu_types"]:
            _, on_gpu, on_cpu, _ = outcome.replies[index + len(batches)].split()
            if int(on_cpu) or not int(on_gpu):
                return Verdict(f"left the products of {name} to the CPU")
        threshold = (plan["gpu_thresholds"] if gpu else {}).get(name, plan["threshold"])
        packed = archive.read(f"{name}.logits")
        expected = struct.unpack(f"<{len(packed) // 2}e", packed)
        start = 0
        for batch, reply in zip(batches, outcome.replies[index:], strict=False):
            found = struct.unpack(f"<{len(reply) // 4}f", reply)
            # Of the GPU's long batch, only the end is stored.
            wanted = expected[start : start + len(found)]
            error = _error(found[-len(wanted) :], wanted)
            start += len(found)
            if not error <= threshold:
                return Verdict(
                    f"gave wrong logits for {name} in a batch of {len(batch)}: "
                    f"error {error:.1e}, threshold {threshold:.1e}",
                    wrong=True,
                )
    return Verdict(None)


def _error(found: Sequence[float], expected: Sequence[float]) -> float:
    wrong = sum((a - b) * (a - b) for a, b in zip(found, expected, strict=True))
    return wrong / sum(value * value for value in expected)
