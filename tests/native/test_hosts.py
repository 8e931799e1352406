"""Our libraries are good guests: a host's forks, signals, threads and other libraries work on."""

import re
import shutil

import pytest

from llamaship.smoke.canaries.catalogue import Canary

HEADERS = """
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#include "llama.h"
"""
COMPUTE = """
static void compute(const char *path) {
    llama_backend_init();
    struct llama_model *model = llama_model_load_from_file(path, llama_model_default_params());
    struct llama_context_params options = llama_context_default_params();
    options.n_threads = options.n_threads_batch = 3;
    struct llama_context *context = llama_init_from_model(model, options);
    llama_token tokens[] = {3, 4, 5};
    llama_decode(context, llama_batch_get_one(tokens, 3));
    llama_free(context);
    llama_model_free(model);
    llama_backend_free();
}
"""


@pytest.fixture
def host(tree, compile_c, user, pipeline):
    def run(source):
        linking = f"-I{tree}/include", f"-L{tree}/lib", "-lllama", "-lggml", "-pthread"
        paths = f"-Wl,-rpath,{tree}/lib,--copy-dt-needed-entries"
        program = compile_c(tree.parent / "host", HEADERS + source, paths, *linking)
        model = pipeline.gate.materials.models.model(Canary("llama", "q4_0"))
        return user([model], program=program, LLAMA_RUNTIME_THREAD_LIMIT=3).stdout

    return run


def test_a_signal_that_the_host_waits_for_reaches_it(host):
    main = """
    int main(int count, char **arguments) {
        compute(arguments[1]);
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, SIGTERM);
        pthread_sigmask(SIG_BLOCK, &wanted, NULL);
        kill(getpid(), SIGTERM);
        sleep(1);
        int received;
        sigwait(&wanted, &received);
        printf("%d", received);
    }
    """
    assert host(COMPUTE + main) == "15"


def test_a_host_that_leaves_by_pthread_exit_ends(host):
    main = """
    int main(int count, char **arguments) {
        compute(arguments[1]);
        printf("done");
        pthread_exit(NULL);
    }
    """
    assert host(COMPUTE + main) == "done"


def test_a_child_that_is_forked_during_a_self_test_gets_a_device(host, tree, describe, amend):
    (tree / "components" / "cpu-avx512.json").unlink()
    describe("avx2", status="unverified")
    real = shutil.copy(tree / "lib" / "llama_runtime-runner", tree / "lib" / "real")
    script = f'#!/bin/sh\ntouch testing\nsleep 1\nexec "{real}"\n'
    amend("lib/llama_runtime-runner", script.encode())
    main = """
    static void *start(void *unused) {
        llama_backend_init();
        return NULL;
    }
    int main(void) {
        pthread_t thread;
        pthread_create(&thread, NULL, start, NULL);
        while (access("testing", F_OK) != 0) usleep(1000);
        if (fork() == 0) {
            alarm(200);
            llama_backend_init();
            _exit(ggml_backend_dev_count());
        }
        pthread_join(thread, NULL);
        int status;
        wait(&status);
        printf("%zu %d", ggml_backend_dev_count(), WEXITSTATUS(status));
    }
    """
    assert host(main) == "1 1"


@pytest.mark.parametrize("opens_llama_first", [True, False])
def test_two_releases_in_one_process_do_not_mix(user, dist, tmp_path, opens_llama_first):
    """The same files, with another core's name in their private names, stand in for the second."""
    first, second = tmp_path / "first", tmp_path / "second"
    shutil.unpack_archive(next(dist.glob("flat/*.tar.gz")), first)
    second.mkdir()
    names = {found for file in first.iterdir() for found in re.findall(r"-\w{8}-", file.name)}
    assert names
    pattern = re.compile(f"(?<=llama_runtime)(?:{'|'.join(names)})".encode())

    def renamed(data):
        return pattern.sub(lambda found: found[0].upper(), data)

    for file in filter(lambda path: path.is_file(), first.iterdir()):
        (second / renamed(file.name.encode()).decode()).write_bytes(renamed(file.read_bytes()))
    code = f"""
        import ctypes, json
        text = ctypes.c_char_p()
        for folder, cpu in ("{first}", "avx"), ("{second}", "avx2"):
            if {opens_llama_first}:
                ctypes.CDLL(folder + "/libllama.so")
            shim = ctypes.CDLL(folder + "/libllama_runtime-shim.so")
            options = json.dumps(dict(format_version=1, cpu=cpu)).encode()
            shim.llama_print_system_info.restype = shim.lrt_last_error.restype = ctypes.c_char_p
            if shim.lrt_choose(options, None, None, ctypes.byref(text)):
                print(shim.lrt_last_error().decode())
            else:
                has_avx2 = b"AVX2 = 1" in shim.llama_print_system_info()
                print(json.loads(text.value)["lib_dir"], has_avx2)
    """
    refusal = f"this process has {first}/libllama.so already; open {second}/libllama.so by its path"
    of_first, of_second = user(code).stdout.splitlines()
    assert of_first == f"{first} False"
    assert of_second.startswith(f"{second} True" if opens_llama_first else refusal)
