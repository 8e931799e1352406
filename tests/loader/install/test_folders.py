"""`install`, where LLAMA_RUNTIME_DIR names the runtime in use."""

import json
import shlex
import subprocess
import tarfile

import pytest

from support.fetching import snapshot

LINUX = "--platform", "linux-x86_64"


@pytest.fixture
def fetch(loader, put, runtime):
    def run(*arguments):
        loader("fetch", "--from", put(), "--to", runtime, *arguments)
        return snapshot(runtime)

    return run


@pytest.fixture
def install(loader, runtime):
    return lambda *arguments, **more: loader(
        "install", *arguments, LLAMA_RUNTIME_DIR=runtime, **more
    )


@pytest.fixture
def unpacked(release, runtime):
    with tarfile.open(release / "flat" / "llama-runtime-0.1.0-linux-x86_64-flat.tar.gz") as archive:
        archive.extractall(runtime)
    return snapshot(runtime)


def parts(runtime):
    return set(json.loads((runtime / "fetched.json").read_bytes())["parts"])


@pytest.mark.parametrize(
    ("choices", "file"),
    [
        ([*LINUX, "--layout", "flat"], "libggml-cpu-x64.so"),
        ([*LINUX, "--layout", "flat"], "llama_runtime.core.json"),
        ([*LINUX, "--variant", "avx2", "--variant", "vulkan"], "components/gpu-vulkan.json"),
        (["--platform", "windows-x86_64"], "lib/ggml-cpu-x64.dll"),
    ],
)
@pytest.mark.parametrize("lost", [False, True])
def test_a_repair_gives_what_was_fetched(fetch, install, runtime, choices, file, lost):
    whole = fetch(*choices)
    (runtime / file).unlink()
    if not lost:
        (runtime / file).write_text("damaged")
    install()
    assert snapshot(runtime) == whole
    assert "all that it can use" in install()


def test_what_is_shown_is_what_is_done(fetch, install, runtime, release):
    whole = fetch(*LINUX)
    (runtime / "lib" / "libggml-cpu-x64.so").write_text("damaged")
    damaged = snapshot(runtime)
    command = shlex.split(install("--dry-run"))
    assert snapshot(runtime) == damaged
    wheel = release / "llama_runtime-0.1.0-py3-none-any.whl"
    subprocess.run(command, env={"PYTHONPATH": wheel, "HOME": runtime.parent}, check=True)
    assert snapshot(runtime) == whole


def test_an_extra_is_added_to_what_is_there(fetch, install, runtime):
    fetch(*LINUX, "--variant", "x64")
    install("vulkan")
    assert parts(runtime) == {"core", "cpu-x64", "gpu-vulkan"}
    install("cpu")
    assert parts(runtime) == {"core", "cpu-x64", "cpu-avx2", "gpu-vulkan"}


# The release has cu13 for another platform.
@pytest.mark.parametrize("extra", ["cu12", "cu13", "tools"])
def test_an_extra_that_was_not_released_changes_nothing(fetch, install, runtime, extra):
    fetch(*LINUX, "--layout", "flat")
    (runtime / "libggml-cpu-x64.so").write_text("damaged")
    before = snapshot(runtime)
    assert f"0.1.0 was released without {extra}" in install(extra, status=1)
    assert snapshot(runtime) == before


def test_other_bytes_under_the_same_version_are_not_taken(fetch, install, runtime, put, rebuilt):
    fetch(*LINUX)
    (runtime / "lib" / "libggml-cpu-x64.so").write_text("damaged")
    before = snapshot(runtime)
    put(dist=rebuilt)
    assert "no such release" in install(status=1)
    assert snapshot(runtime) == before


def test_a_site_that_has_moved_is_named(fetch, install, runtime, site):
    whole = fetch(*LINUX)
    (runtime / "lib" / "libggml-cpu-x64.so").unlink()
    install("--from", site.rename(site.with_name("moved")))
    assert snapshot(runtime) | {"fetched.json": ""} == whole | {"fetched.json": ""}


def test_a_folder_that_tar_made_is_repaired_once_its_site_is_named(unpacked, install, runtime, put):
    (runtime / "llama_runtime.core.json").write_text("damaged")
    assert "no record of the site that it came from; name it with --from" in install(status=2)
    install("--from", put())
    assert snapshot(runtime).items() >= unpacked.items()
    assert parts(runtime) == {"core", "cpu-x64", "cpu-avx2"}


def test_a_folder_of_another_build_is_not_replaced(unpacked, install, runtime, put):
    file = runtime / "llama_runtime.core.json"
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"core": "0" * 64}))
    before = snapshot(runtime)
    assert "has another build" in install("vulkan", "--from", put(), status=1)
    assert snapshot(runtime) == before


def test_a_folder_that_is_no_runtime(install, runtime):
    assert "nothing says which runtime it is" in install(status=1)
    assert not runtime.exists()
