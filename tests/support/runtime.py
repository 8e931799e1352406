"""The real quick set, built into the user's cache if it is not there yet."""

import json
import os
import shutil
import subprocess
import sys
import textwrap

import lief
import pytest

from llamaship import loader
from llamaship.cache import Cache, file_hash
from llamaship.pipeline.steps import Pipeline
from llamaship.progress import Progress
from llamaship.smoke.cases.real_model import real_model
from llamaship.smoke.runner import json_step, run
from llamaship.toolchain import install_toolchain
from proof.faults import BY_NAME
from proof.planting import plant


def python_of(environment):
    python = environment / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    return python


@pytest.fixture(scope="session")
def cache(programs):
    return Cache.of_user(Progress())


@pytest.fixture(scope="session")
def pipeline(project, cache, session_evidence):
    """Its records are the session's, whichever test asks for them: plant no failure with it."""

    class SessionCache(Cache):
        evidence = session_evidence

    return Pipeline(project, SessionCache(cache.root, cache.progress))


@pytest.fixture(scope="session")
def model(project, cache):
    return real_model(project.model, cache)


@pytest.fixture(scope="session")
def dist(pipeline, project, once):
    return once("dist", lambda folder: pipeline.release(project.select(), folder))


@pytest.fixture(scope="session")
def uv_install():
    def install(environment, *arguments):
        """As `pip_install`, but much faster. For when the installer is not what is tested."""
        python = python_of(environment)
        uv = [sys.executable, "-m", "uv", "pip", "install", "--python", python, "--quiet"]
        subprocess.run([*uv, *arguments], check=True)
        return python

    return install


@pytest.fixture(scope="session")
def pip_install():
    def install(environment, *arguments):
        """Into a new virtual environment, or the one that is there. Returns its Python."""
        python = python_of(environment)
        pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet"]
        subprocess.run([*pip, *arguments], check=True)
        return python

    return install


@pytest.fixture(scope="session")
def python(dist, pip_install, tmp_path_factory):
    """Has the wheels and nothing else."""
    environment = tmp_path_factory.mktemp("venv")
    return pip_install(environment, "--no-index", "--find-links", dist, "llama-runtime[cpu]")


@pytest.fixture(scope="session")
def installed(python):
    return next(python.parents[1].glob("lib/*/site-packages/llama_runtime"))


@pytest.fixture(scope="session")
def loaded_here(installed, project):
    """The loader of the source tree has loaded avx2 into the process of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("llamaship.loader._load.libraries.VERSION", project.matrix.version)
        patch.setenv("LLAMA_RUNTIME_DIR", str(installed))
        patch.setenv("LLAMA_RUNTIME_CPU", "avx2")
        loader.load()


@pytest.fixture(scope="session")
def ask_runner(installed):
    def ask(verb, **values):
        """The reply to one step that takes JSON and gives it."""
        runner = str(installed / "lib" / "llama_runtime-runner")
        replies, problem = run(runner, [json_step(verb, **values)], 60)
        assert problem is None
        return json.loads(replies[0])

    return ask


@pytest.fixture
def tree(installed, tmp_path):
    """A copy of the installed package, free to change; name it in LLAMA_RUNTIME_DIR."""
    return shutil.copytree(installed, tmp_path / "copy" / "llama_runtime")


@pytest.fixture
def describe(tree):
    def change(variant, **values):
        path = tree / "components" / f"cpu-{variant}.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | values))

    return change


@pytest.fixture
def as_released(describe):
    def relist(module):
        """The tree's descriptor gets the hash of that module, which is then faulty but whole."""
        variant = module.stem.removeprefix("libggml-cpu-")
        describe(variant, files={f"lib/{module.name}": file_hash(module)})

    return relist


@pytest.fixture
def amend(tree):
    def change(name, data):
        """Gives a file of the core that content, as if it had been released so."""
        (tree / name).write_bytes(data)
        path = tree / "components" / "core.json"
        core = json.loads(path.read_bytes())
        core["files"][name] = file_hash(tree / name)
        path.write_text(json.dumps(core))

    return change


@pytest.fixture
def starts(tree, amend, tmp_path):
    """How often the tree's runner has been started, which is then a script around the real one."""
    runner, count = tree / "lib" / "llama_runtime-runner", tmp_path / "starts"
    real = shutil.copy(runner, runner.with_name("real-runner"))
    count.touch()
    script = f'#!/bin/sh\necho >> "{count}"\nexec "{real}" "$@"\n'
    amend("lib/llama_runtime-runner", script.encode())
    return lambda: len(count.read_text())


@pytest.fixture
def user(python, model, tmp_path, tmp_path_factory):
    """Runs code, or a list of arguments, in the installed Python, from an empty folder."""
    (tmp_path / "cwd").mkdir()
    # The loader reads verdicts from there too.
    temporary = tmp_path_factory.mktemp("tmp")

    def run(code, *, prefix=(), program=python, check=True, **settings):
        arguments = code if isinstance(code, list) else ["-c", textwrap.dedent(code)]
        ours = "LLAMA_", "PYTHON", "PYTEST_"
        env = {k: v for k, v in os.environ.items() if not k.startswith(ours)}
        env |= {"XDG_CACHE_HOME": str(tmp_path / "xdg"), "MODEL": str(model)}
        env["TMPDIR"] = str(temporary)
        done = subprocess.run(
            [*prefix, program, *arguments],
            env=env | {name: str(value) for name, value in settings.items()},
            cwd=tmp_path / "cwd",
            capture_output=True,
            errors="replace",
            timeout=600,
            check=False,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def answers():
    """Code that fails unless the runtime that it imports gives the right answer."""
    return textwrap.dedent("""
        import os, llama_runtime
        with llama_runtime.Model(os.environ["MODEL"]) as model:
            text = "".join(model.generate("What is an apple?", max_tokens=10))
        assert text.startswith("An apple is a") and "fruit" in text, text
        print(llama_runtime.load().cpu)
    """)


@pytest.fixture(scope="session")
def compile_c(project, cache):
    gcc = install_toolchain(project.toolchains["linux-x86_64"], cache).tool("gcc")

    def run(output, source, *options):
        output.parent.mkdir(parents=True, exist_ok=True)
        command = [gcc, "-O1", "-fPIC", "-o", output, "-x", "c", "-", "-x", "none", *options]
        subprocess.run(command, input=source, text=True, check=True)
        return output

    return run


@pytest.fixture
def multiplier(compile_c, tree, repository):
    def make(*options):
        """The program in tests/native/batches.c."""
        source = (repository / "tests" / "native" / "batches.c").read_text()
        linking = *tree.glob("lib/*-ggml*.so"), "-lm", f"-Wl,-rpath,{tree}/lib"
        return compile_c(tree.parent / "batches", source, f"-I{tree}/include", *options, *linking)

    return make


@pytest.fixture(scope="session")
def built(pipeline, project):
    def path(variant):
        (file,) = pipeline.builder.module(project.variants[variant]).binaries.values()
        return file.path

    return path


@pytest.fixture(scope="session")
def mutant(pipeline, project):
    def path(name):
        module = plant(pipeline.builder, project.variants["avx2"], BY_NAME[name])
        return module.files["lib/libggml-cpu-avx2.so"].path

    return path


@pytest.fixture(scope="session")
def disabled(pipeline, project, tmp_path_factory):
    def path(function, code=b"\xc3"):
        """A copy of the avx2 module in which the function starts with that code: `ret`."""
        module = pipeline.builder.module(project.variants["avx2"])
        (file,) = module.binaries.values()
        symbols = lief.parse(module.symbols / file.path.name)
        start = lief.parse(file.path).virtual_address_to_offset(symbols.get_symbol(function).value)
        data = file.path.read_bytes()
        copy = tmp_path_factory.mktemp("disabled") / file.path.name
        copy.write_bytes(data[:start] + code + data[start + len(code) :])
        return copy

    return path
