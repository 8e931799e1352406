"""A CPU module uses no more threads than it has CPUs, and a thread that waits does not spin."""

import os

import pytest

from llamaship.artifacts.stage import write_files

COUNT = """
    import os, llama_runtime
    llama_runtime.Model(os.environ["MODEL"], threads=6, context=64).logits("An apple")
    print(len(os.listdir("/proc/self/task")))
"""
ONE_CPU = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
# Sends each file under /proc/self to a folder of stand-ins, as a test cannot make a cgroup.
QUOTA = """
#include <stdio.h>
#include <string.h>
static FILE *redirected(const char *path, const char *mode) {
    return fopen(strncmp(path, "/proc/self/", 11) == 0 ? path + 11 : path, mode);
}
#define fopen redirected
#include "cpus.c"
int main(void) { printf("%d", cpu_quota()); }
"""


def test_threads_follow_the_affinity_unless_the_limit_is_set(user):
    assert user(COUNT, prefix=ONE_CPU).stdout == "1\n"
    assert user(COUNT, prefix=ONE_CPU, LLAMA_RUNTIME_THREAD_LIMIT=3).stdout == "3\n"


def test_threads_that_share_one_cpu_do_not_spin_for_each_other(user):
    """Spinning costs over a hundred times the work, so the bound needs no quiet machine."""
    code = """
        import os, time, llama_runtime
        def cost(threads):
            model = llama_runtime.Model(os.environ["MODEL"], threads=threads, context=64)
            model.logits("An")
            start = time.process_time()
            answer = "".join(model.generate("What is an apple?", max_tokens=4))
            return time.process_time() - start, answer
        (alone, expected), (crowded, answer) = cost(1), cost(4)
        assert answer == expected and crowded < 5 * alone, (alone, crowded)
    """
    user(code, prefix=ONE_CPU, LLAMA_RUNTIME_THREAD_LIMIT=4)


@pytest.fixture(scope="module")
def quota_reader(compile_c, repository, tmp_path_factory):
    native = repository / "src" / "llamaship" / "native"
    program = tmp_path_factory.mktemp("quota") / "quota"
    return compile_c(program, QUOTA, "-D_GNU_SOURCE", f"-I{native}")


# The formats are those of the kernel's cgroup-v2.rst, sched-bwc.rst and proc_pid_mountinfo(5).
V2 = "30 23 0:26 {group} {mount} rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate"
V1 = "35 25 0:30 {group} {mount} rw,nosuid shared:9 - cgroup cgroup rw,cpu,cpuacct"
PERIOD = {"cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("mount", "mounted", "own", "files", "cpus"),
    [
        (V2, "/", "0::/", {"cpu.max": "max 100000"}, 0),
        (V2, "/", "0::/", {"cpu.max": "150000 100000"}, 2),
        (V2, "/", "0::/", {"cpu.max": "10000 100000"}, 1),
        (V2, "/", "0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "max 100000"}, 3),
        (V2, "/", "0::/a/b", {"a/cpu.max": "800000 100000", "a/b/cpu.max": "200000 50000"}, 4),
        (V1, "/", "4:cpu,cpuacct:/", {"cpu.cfs_quota_us": "-1", **PERIOD}, 0),
        (
            V1,
            "/pod",
            "5:cpuset:/x\n4:cpu,cpuacct:/pod",
            {"cpu.cfs_quota_us": "200000", **PERIOD},
            2,
        ),
        (V1, "/", "damaged", {"cpu.cfs_quota_us": "200000", **PERIOD}, 0),
    ],
)
def test_the_quota_of_a_cgroup(quota_reader, user, tmp_path, mount, mounted, own, files, cpus):
    for name, text in files.items():
        (tmp_path / "groups" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "groups" / name).write_text(f"{text}\n")
    line = mount.format(group=mounted, mount=tmp_path / "groups")
    (tmp_path / "cwd" / "mountinfo").write_text(f"22 1 8:1 / / rw - ext4 /dev/sda1 rw\n{line}\n")
    (tmp_path / "cwd" / "cgroup").write_text(f"{own}\n")
    assert user([], program=quota_reader).stdout == str(cpus)


# Sends each file under /sys to a folder of stand-ins.
CORES = """
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define fopen(path, mode) fopen((path) + strlen("/sys/devices/"), mode)
static int cpus;
int allowed_cpus(void) { return cpus; }
int cpu_quota(void) { return 0; }
#define sched_getaffinity(_, size, set) (memset(set, 0, size), *(long *)set = (1l << cpus) - 1, 0)
#include "core/cores.c"
int main(int count, char **words) { cpus = atoi(words[1]); printf("%d", default_threads()); }
"""


# The files are those of the kernel's sysfs-devices-system-cpu, and of perf's hybrid PMUs.
@pytest.mark.parametrize(
    ("siblings", "atoms", "capacities", "threads"),
    [
        pytest.param([f"{n % 8},{n % 8 + 8}" for n in range(16)], "", [], 8, id="Ryzen 7"),
        pytest.param(
            [f"{n // 2 * 2}-{n // 2 * 2 + 1}" for n in range(12)] + list(map(str, range(12, 20))),
            "12-19",
            [],
            6,
            id="Core i7-12700H",
        ),
        pytest.param(list(map(str, range(10))), "", [485] * 2 + [1024] * 8, 8, id="M1 Max"),
        pytest.param(list(map(str, range(48))), "", [], 16, id="Graviton"),
        pytest.param(["0-1", "0-1"], "", [], 2, id="two virtual CPUs"),
    ],
)
def test_the_default_leaves_out_slow_threads(
    compile_c, repository, user, tmp_path, siblings, atoms, capacities, threads
):
    native = repository / "src" / "llamaship" / "native"
    program = compile_c(tmp_path / "cores", CORES, "-D_GNU_SOURCE", f"-I{native}")
    files = {f"system/cpu/cpu{n}/topology/thread_siblings_list": t for n, t in enumerate(siblings)}
    files |= {f"system/cpu/cpu{n}/cpu_capacity": str(c) for n, c in enumerate(capacities)}
    files |= {"cpu_atom/cpus": atoms} if atoms else {}
    write_files(tmp_path / "cwd", {name: f"{text}\n".encode() for name, text in files.items()})
    assert user([str(len(siblings))], program=program).stdout == str(threads)


def test_the_doctor_shows_the_cpus_that_count(user):
    shown = user(["-m", "llama_runtime", "doctor"], prefix=ONE_CPU).stdout
    assert "1 allowed" in shown and "fast cores: 1; threads: 1" in shown
