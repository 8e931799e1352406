"""A short gate for the user's own hardware, which the runner carries out and judges."""

import os
from collections.abc import Sequence

from .._runner import Launch, launch, run, step
from .outcome import Verdict

TIME_LIMIT = 30.0
# A driver may first have to compile every kernel.
GPU_TIME_LIMIT = 600.0
# For the runner to write the models, and to stop the second runner that computes.
MARGIN = 30.0


def run_selftest(
    runner: str,
    module: str,
    data: str,
    timeout: float = TIME_LIMIT,
    gpu: Sequence[bytes] = (),
    only: Sequence[str] = (),
    how: Launch = launch,
) -> Verdict:
    """`module` is for the CPU. With `gpu`, the steps that load a GPU's, that one is on test.

    `only` names the types to test, if not all.
    """
    if data.endswith(".zip"):
        from . import old_runners

        return old_runners.run_selftest(runner, module, data, timeout, gpu, only)
    texts = [os.fsencode(text) for text in (module, data, " ".join(only))]
    request = step("selftest", b"\0".join([*texts, b"".join(gpu)]), int(1000 * timeout), len(gpu))
    replies, failure = run(runner, [request], timeout + MARGIN, how)
    if failure:
        return Verdict(f"{failure}, at the start", conclusive=False)
    heading, _, problem = replies[0].decode(errors="replace").partition("\n")
    word, *types = heading.split()
    return Verdict(
        problem or None,
        conclusive=word != "inconclusive",
        wrong=word == "wrong",
        types=tuple(types),
    )
