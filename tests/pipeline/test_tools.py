"""Upstream's tools, installed from a site and started by `llama-runtime run`."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time

import pytest
import requests

from llamaship.cli.main import main
from llamaship.process import started
from llamaship.smoke.canaries.catalogue import Canary
from llamaship.smoke.cases.tools import check_tools
from support.projects import write_project

long = pytest.mark.long
QUESTION = "What is an apple?"
BRIEF = ["--temp", "0", "-n", "24", "-c", "512", "-t", "1"]


@pytest.fixture(scope="module")
def tools_dist(tmp_path_factory):
    write_project(root := tmp_path_factory.mktemp("tools"))
    assert main(["release", "--tools", "--matrix", str(root / "build_matrix.yaml")]) == 0
    return root / "dist"


@pytest.fixture(scope="module")
def command(tools_dist, pip_install, tmp_path_factory):
    constraints = tools_dist / "site" / "constraints" / "llama-runtime" / "latest.txt"
    environment = tmp_path_factory.mktemp("venv")
    python = pip_install(environment, "--no-index", "-c", constraints, "llama-runtime[tools]")
    return python.with_name("llama-runtime")


@pytest.fixture
def tool(user, command, tmp_path):
    def run(*arguments, **settings):
        return user(["run", *arguments], program=command, HOME=tmp_path, **settings)

    return run


def test_without_them_run_says_what_to_install(user):
    done = user(["-m", "llama_runtime", "run", "server", "--help"], check=False)
    assert (done.returncode, 'Install "llama-runtime[tools]"' in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("stand_in", "stopped", "problem"),
    [("exit('error: no model')", True, "error: no model"), ("print('[]')", False, "mention")],
)
def test_the_check_fails_a_broken_program(project, tmp_path, stand_in, stopped, problem):
    results = check_tools([sys.executable, "-c", stand_in], tmp_path, project.model, tmp_path)
    bench, cli, server = results[1:]
    assert (cli.case, cli.stopped, problem in cli.problem) == ("cli", stopped, True)
    assert bench.problem
    assert server.problem


@long
def test_a_release_has_run_them(tools_dist):
    (entry,) = json.loads((tools_dist / "manifest.json").read_bytes())["tools"]
    records = [json.loads((tools_dist / name).read_bytes()) for name in entry["evidence"]]
    ran = [r["case"] for record in records for r in record["results"] if r["group"] == "tools"]
    assert (entry["status"], ran) == ("passed", ["quantize", "bench", "cli", "server"])


@long
def test_the_server_completes_a_chat_on_loopback(command, model, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}", tmp_path / "log"
    arguments = ["-m", model, "--host", "127.0.0.1", "--port", str(port), *BRIEF]
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "LLAMA_RUNTIME_CPU": "avx2"}
    with (
        log.open("wb") as file,
        started([command, "run", "server", *arguments], env=env, stderr=file) as server,
        requests.Session() as session,
    ):
        session.trust_env, deadline = False, time.monotonic() + 120
        while True:
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            with contextlib.suppress(requests.ConnectionError):
                if session.get(f"{url}/health", timeout=60).ok:
                    break
            time.sleep(0.1)
        asked = {"messages": [{"role": "user", "content": QUESTION}]}
        reply = session.post(f"{url}/v1/chat/completions", json=asked, timeout=120).json()
        assert "fruit" in reply["choices"][0]["message"]["content"]
        # An exception is thrown and caught here, across our libraries.
        assert not session.post(f"{url}/v1/chat/completions", data="{", timeout=60).ok
        assert session.get(url, timeout=60).status_code == 404
        # The process that was started is the server itself, with one module.
        with open(f"/proc/{server.pid}/maps") as maps:
            modules = {line.split("/")[-1].strip() for line in maps if "libggml-cpu" in line}
        assert modules == {"libggml-cpu-avx2.so"}
        server.terminate()
        assert server.wait(60) == 0


@long
def test_quantize_bench_and_cli(tool, model, project, compile_c, tmp_path):
    trap = "__attribute__((constructor)) static void crash(void) { __builtin_trap(); }"
    compile_c(tmp_path / "cwd" / "libggml-cpu-haswell.so", trap, "-shared")
    small = tmp_path / "a small one.gguf"
    tool("quantize", model, small, "Q8_0", "1")
    assert small.stat().st_size < model.stat().st_size * 0.6
    measured = tool("llama-bench", "-m", small, *"-p 8 -n 2 -r 1 -t 1 -o json".split())  # noqa: SIM905
    rows = json.loads(measured.stdout)
    assert [row["avg_ts"] > 0 for row in rows] == [True, True]
    assert rows[0]["build_commit"] == project.source.commit[:9]
    assert "fruit" in tool("cli", "-m", small, "-p", QUESTION, "--single-turn", *BRIEF).stdout


@long
def test_a_tool_leaves_a_type_that_the_card_gets_wrong_to_the_cpu(
    tools_dist, tree, machine, pipeline
):
    shutil.unpack_archive(next(tools_dist.glob("archives/*-tools.tar.gz")), tree)
    model = pipeline.gate.materials.models.model(Canary("llama", "iq1_s"))
    bench = ["-m", "llama_runtime", "run", "bench", "-m", model, "-p", "8", "-n", "0", "-v"]
    log = machine(bench, "cu12", "8.6:iq1_s and mxfp4").stderr
    assert "computes with iq1_s on the CPU, because cu12 failed its self-test" in log


@long
def test_arguments_and_exit_statuses_are_the_tools_own(tool):
    assert "--port" in tool("server", "--help").stdout
    done = tool("quantize", "missing.gguf", "out.gguf", "Q8_0", check=False)
    assert (done.returncode, "missing.gguf" in done.stderr) == (1, True)
    done = tool("server", "--help", check=False, LLAMA_RUNTIME_CPU="avx3")
    assert (done.returncode, "the installed variants are" in done.stderr) == (1, True)


@long
def test_fetched_tools_run_without_python(tools_dist, user, tmp_path):
    fetch = ["-m", "llama_runtime", "fetch", "--from", tools_dist / "site", "--tools"]
    user([*fetch, "--to", tmp_path / "a runtime"])
    program = tmp_path / "a runtime" / "lib" / "llama_runtime-tools"
    done = user(["cli", "--version"], program=program, HOME=tmp_path)
    assert "version" in done.stdout + done.stderr
    assert subprocess.run([program], capture_output=True, check=False).returncode == 2
