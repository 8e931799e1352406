"""Work in other processes, which may be killed halfway."""

import multiprocessing
import os
import signal

FORK = multiprocessing.get_context("fork")


def in_processes(*targets):
    processes = [FORK.Process(target=target) for target in targets]
    for process in processes:
        process.start()
    for process in processes:
        process.join(30)
    return [process.exitcode for process in processes]


def die():
    os.kill(os.getpid(), signal.SIGKILL)
