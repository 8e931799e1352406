"""Generation with too many threads for the CPUs, beside the same with the right number."""

import os
import subprocess

from llamaship.artifacts.speeds import Spread

ROUNDS = 15
GENERATE = """
import sys, time, llama_runtime
model = llama_runtime.Model(sys.argv[1], threads=int(sys.argv[2]), context=128)
model.logits("An")
print(flush=True)
input()
start = time.perf_counter()
"".join(model.generate("What is an apple?", max_tokens=24))
print(time.perf_counter() - start)
"""
# Each is the CPUs, the processes, the threads that each asks for, and the best number of threads.
CASES = {
    "4 threads pinned to 1 CPU": (1, 1, 4, 1),
    "4 threads on 2 CPUs": (2, 1, 4, 2),
    "2 processes of 2 threads on 2 CPUs": (2, 2, 2, 1),
}


def _seconds(command, processes):
    """The processes start to generate together, and the slowest counts."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    children = [subprocess.Popen(command, **pipes) for _ in range(processes)]
    for child in children:
        child.stdout.readline()
    for child in children:
        print(file=child.stdin, flush=True)
    return max(float(child.communicate()[0]) for child in children)


def show_shared_cpus(python, model):
    for label, (cpus, processes, asked, best) in CASES.items():
        pinned = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cpus]))
        command = ["taskset", "-c", pinned, python, "-I", "-c", GENERATE, model]
        ratios = [
            _seconds([*command, str(best)], processes) / _seconds([*command, str(asked)], processes)
            for _ in range(ROUNDS)
        ]
        print(f"{label}: {Spread.of(ratios)} of the speed with {best}")
