"""The report without Python: from `lrt_choose`, and from the runner's commands."""

import json
import shutil

import pytest

PRINT_REPORT = """
#include <stdio.h>
#include <lrt.h>
static int32_t give_up(const char *notice, void *user) { return user != NULL; }
int main(int count, char **arguments) {
    const char *report;
    int32_t status = lrt_choose(arguments[1], give_up, count > 2 ? arguments : NULL, &report);
    fputs(report, stdout);
    fputs(lrt_last_error(), stderr);
    return status;
}
"""
CARDS = "cu13", "6.1:P40,8.9:RTX 4090"


@pytest.fixture
def native(machine, tree, nvidia):
    (tree.parent / "nvidia").symlink_to(nvidia / "nvidia")

    def run(*arguments, program=tree / "lib" / "llama_runtime-runner", **settings):
        return machine([*arguments], *CARDS, program=program, check=False, **settings)

    return run


@pytest.fixture
def choose(native, tree, compile_c):
    linking = f"-I{tree}/include", f"-L{tree}/lib", "-lllama_runtime-shim"
    program = compile_c(tree.parent / "choose", PRINT_REPORT, *linking, f"-Wl,-rpath,{tree}/lib")

    def run(*more, text=None, **options):
        done = native(text or json.dumps({"format_version": 1, **options}), *more, program=program)
        return done.returncode, json.loads(done.stdout), done.stderr

    return run


def test_python_the_runner_and_the_function_give_one_report(machine, native, choose):
    pythons = json.loads(machine(["-m", "llama_runtime", "doctor", "--json"], *CARDS).stdout)
    runners = json.loads(native("doctor", "--json").stdout)
    assert (runners["gpu_devices"], "P40 is not used" in runners["advice"]) == (["RTX 4090"], True)
    assert pythons.items() >= runners.items()
    assert choose(action="doctor")[1].items() >= runners.items()


def test_the_runners_doctor_prints_a_table_and_fails_with_the_choice(native, project):
    done = native("doctor")
    assert done.returncode == 0
    for text in (project.source.commit, "avx2 (passed)", "P40, compute capability 6.1"):
        assert text in done.stdout
    done = native("doctor", LLAMA_RUNTIME_CPU="avx3")
    assert (done.returncode, "the installed variants are" in done.stdout) == (1, True)


def test_the_runners_self_test(native, tree, mutant):
    done = native("selftest")
    assert (done.returncode, done.stdout.count(" passed in ")) == (0, 2)
    assert native("selftest", "--reset").stdout == "Verdicts forgotten: 2\n"
    shutil.copy(mutant("q3_K-lane"), tree / "lib")
    done = native("selftest")
    assert (done.returncode, "wrong logits for q3_K" in done.stdout) == (1, True)


def test_the_runner_refuses_other_commands(native):
    done = native("doctor", "--yaml")
    assert (done.returncode, done.stderr.startswith("usage: ")) == (2, True)


def test_options_go_before_variables(choose):
    status, report, _ = choose(cpu="avx", gpu="none")
    assert (status, report["cpu"], report["gpu"], report["warnings"]) == (0, "avx", None, [])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{", "must be a JSON object whose format_version is 1"),
        ('{"format_version": 2}', "must be a JSON object whose format_version is 1"),
        ('{"format_version": 1, "gpus": "none"}', "there is no option gpus"),
        ('{"format_version": 1, "cpu": 5}', "no valid cpu"),
        ('{"format_version": 1, "action": "mend"}', "there is no action mend"),
    ],
)
def test_bad_options_are_named(choose, text, words):
    status, report, error = choose(text=text)
    assert (status, words in error, report["error"]) == (1, True, error)


def test_a_caller_can_give_up_waiting(choose):
    status, report, _ = choose("give up")
    assert (status, report["gpu"]) == (12, None)


def test_a_later_call_cannot_have_other_modules_and_leaves_the_first_ones(user, installed):
    code = f"""
        import ctypes, json
        shim = ctypes.CDLL("{installed}/lib/libllama_runtime-shim.so")
        shim.lrt_cpu_variant.restype = ctypes.c_char_p
        for options in (
            dict(cpu="avx", cpu_only=True), dict(gpu="require"), dict(cpu=" AVX"),
            dict(cpu="x64"), dict(gpu="require"), dict(gpu="none"),
        ):
            text = json.dumps(dict(format_version=1, **options)).encode()
            print(shim.lrt_choose(text, None, None, None))
            assert shim.lrt_cpu_variant() == b"avx"
    """
    assert user(code, CUDA_VISIBLE_DEVICES="").stdout.split() == ["0", "4", "0", "4", "4", "0"]
