"""Which release and parts `fetch` takes, and what becomes of the folder."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from llamaship.artifacts.component import Component, File, module_file
from llamaship.artifacts.descriptors import describe_module
from support.fetching import DIRECT, host, sha256, snapshot


def test_this_machine_gets_the_variant_that_pip_users_get(fetch, site, serve, user, installed):
    best = user("import llama_runtime; print(llama_runtime.load().cpu)", **DIRECT).stdout.strip()
    url = serve(server := host(site.folder))
    done = fetch(url)
    assert done == {
        "format_version": 1,
        "site": url,
        "version": site.release["version"],
        "commit": site.release["commit"],
        "manifest_sha256": sha256((site.home / "manifest.json").read_bytes()),
        "platform": "linux-x86_64",
        "parts": ["core", f"cpu-{best}", *done["parts"][2:]],
        "dir": str(fetch.target),
        "lib_dir": str(fetch.target / "lib"),
    }
    assert "cpu-x64" not in done["parts"]
    assert len(server.requests) == 2 + len(done["parts"])
    files = snapshot(fetch.target)
    assert files.pop("fetched.json") and files.items() <= snapshot(installed).items()
    assert fetch.generates() == best

    folder = fetch.target.stat().st_ino
    assert f"set LLAMA_RUNTIME_DIR to {fetch.target}" in fetch.run(url).stdout
    assert [path for path, *_ in server.requests[2 + len(done["parts"]) :]] == ["/releases.json"]
    assert fetch.target.stat().st_ino == folder


def test_an_older_cpu_gets_an_older_variant(fetch, site):
    """QEMU leaves a child to the real CPU, so it is the runner that is put under it."""
    files, runner = site.members("core"), "lib/llama_runtime-runner"
    del files["components/core.json"]
    qemu = shutil.which("qemu-x86_64")
    script = f'#!/bin/sh\n/bin/chmod +x "$0.so"\nexec {qemu} -cpu SandyBridge "$0.so" "$@"\n'
    site.replace_files("core", files | {runner: script.encode(), f"{runner}.so": files[runner]})
    assert fetch(site.folder)["parts"] == ["core", "cpu-avx"]


def test_a_variant_that_was_never_run_comes_with_one_to_give_way_to(fetch, site):
    site.part("cpu-avx512")["descriptor"]["needs"] = ["no_such_flag"]
    site.part("cpu-avx2")["descriptor"]["status"] = "unverified"
    site.save()
    assert fetch(site.folder)["parts"] == ["core", "cpu-avx2", "cpu-avx"]
    said = fetch.run(site.folder, "--variant", "avx512").stderr
    assert "This machine cannot load the result: avx512 needs no_such_flag" in said


def test_named_variants_and_platforms(fetch, site):
    every = {part["part"] for part in site.manifest["parts"]}
    assert set(fetch(site.folder, "--platform", "linux-x86_64")["parts"]) == every
    assert fetch(site.folder, LLAMA_RUNTIME_CPU="x64")["parts"] == ["core", "cpu-x64"]
    assert fetch(site.folder, "--variant", "avx")["parts"] == ["core", "cpu-avx"]
    assert [path.name for path in fetch.target.glob("lib/*-cpu-*")] == ["libggml-cpu-avx.so"]
    assert fetch.generates() == "avx"
    assert "has no variant 'avx3'; it has " in fetch.fails(site.folder, "--variant", "avx3")
    assert "without tools" in fetch.fails(site.folder, "--tools")
    assert "only: linux-x86_64" in fetch.fails(site.folder, "--platform", "amiga")
    assert "GPU is require" in fetch.fails(site.folder, LLAMA_RUNTIME_GPU="require")


def test_a_newer_release_for_another_platform_is_taken_only_by_name(fetch, site):
    older = site.release["version"]
    site.add_stand_in_release("9.0")
    for part in site.manifest["parts"]:
        part["platform"], part["descriptor"]["os"] = "windows-x86_64", "windows"
    site.save()
    assert fetch(site.folder)["version"] == older
    assert "is for windows, not linux" in fetch.fails(site.folder, "--version", "9.0")
    assert fetch(site.folder, "--platform", "windows-x86_64")["version"] == "9.0"


@pytest.fixture
def card_of(site, pipeline, project, compile_c, tmp_path):
    """Puts cu12 and cu13 on the site. Gives the settings of a machine with a stand-in card."""
    source = (Path(__file__).parents[2] / "support" / "stand_ins" / "driver.c").read_text()
    driver = compile_c(tmp_path / "stand-ins" / "libcuda.so.1", source, "-shared")
    for name in ("cu12", "cu13"):
        path = module_file(project.variants[name])
        module = Component(name, {path: File.at(driver)}, tmp_path)
        platform, core = pipeline.builder.platform, pipeline.gate.core
        files = describe_module(project, platform, core, module, "unverified", "")
        descriptor = json.loads(files[f"components/gpu-{name}.json"])
        site.add_stand_in_part(f"gpu-{name}", descriptor, {path: b"a stand-in"})
    settings = {"LD_LIBRARY_PATH": driver.parent, "STAND_IN_DRIVER": 13000, "LLAMA_RUNTIME_GPU": ""}
    return lambda card: settings | {"STAND_IN_CUDA": card}


def test_install_takes_the_best_gpu_variant_that_was_released(fetch, site, card_of, user):
    site.manifest["parts"] = [part for part in site.manifest["parts"] if part["part"] != "gpu-cu13"]
    site.save()
    runtime = fetch(site.folder, "--variant", "x64")["dir"]
    user(["-m", "llama_runtime", "install"], LLAMA_RUNTIME_DIR=runtime, **card_of("9.0:H100"))
    parts = json.loads(Path(runtime, "fetched.json").read_bytes())["parts"]
    assert parts == ["core", "cpu-x64", "gpu-cu12"]


def test_the_card_decides_among_gpu_variants(fetch, site, card_of):
    def gpus(card, *more):
        done = fetch.run(site.folder, "--json", *more, **card_of(card))
        return [p for p in json.loads(done.stdout)["parts"] if "gpu" in p], done.stderr

    parts, said = gpus("9.0:H100")
    assert parts == ["gpu-cu13"] and "cu13 also needs lib" in said
    assert gpus("6.1:P40")[0] == ["gpu-cu12"]
    assert gpus("6.1:P40", "--variant", "cu13")[0] == ["gpu-cu13"]
    assert gpus("9.0:H100", "--platform", "linux-x86_64")[0] == []
    parts, said = gpus("3.5:K20")
    assert parts == [] and "No GPU variant is fetched" in said


def test_a_release_by_version_commit_binding_or_manifest(fetch, site):
    first = dict(site.release)
    site.add_stand_in_release("8.0", commit="ab" * 20, binding="0.9.9", bindings=[])
    site.add_stand_in_release("9.0rc1", prerelease=True)
    pin = first["manifest"]["sha256"]
    for wish, version in {
        (): "8.0",
        ("--version", "v9.0rc1"): "9.0rc1",
        ("--commit", first["commit"][:7].upper()): first["version"],
        ("--binding", f"llama-cpp-python=={first['binding']}"): first["version"],
        ("--manifest-sha256", pin): first["version"],
    }.items():
        assert fetch(site.folder, *wish)["version"] == version
    bindings = json.loads((fetch.target / "fetched.json").read_text())["bindings"]
    assert bindings == {first["binding"]: first["version"], "0.9.9": "8.0"}
    said = fetch.fails(site.folder, "--version", "8.0", "--manifest-sha256", pin)
    assert "no such release" in said and "8.0, llama.cpp ababababa, llama-cpp-python 0.9.9" in said
    for wish in (["--commit", "main"], ["--manifest-sha256", "ab"], ["--manifest-sha256", ""]):
        assert wish[0] in fetch.fails(site.folder, *wish, status=2)


def test_a_commit_is_taken_without_a_bindings_patches_if_it_can_be(fetch, site):
    plain = site.release
    commit = "--commit", plain["commit"]
    site.add_stand_in_release("8.0")
    site.manifest["patches"] = [{"file": "theirs.diff", "sha256": "0" * 64, "in_package": True}]
    site.save()
    assert fetch(site.folder, *commit)["version"] == plain["version"]
    assert fetch(site.folder, *commit, "--binding", plain["binding"])["version"] == "8.0"
    plain["yanked"] = ""
    site.save()
    assert "8.0 is that commit with patches: theirs.diff" in fetch.run(site.folder, *commit).stderr


def test_a_pinned_manifest_holds_against_a_site_that_changed(fetch, site):
    pin = site.release["manifest"]["sha256"]
    site.pack("cpu-x64", site.members("cpu-x64"))
    assert f"with the manifest {pin}" in fetch.fails(site.folder, "--manifest-sha256", pin)
    site.release["manifest"]["sha256"] = pin
    (site.folder / "releases.json").write_text(json.dumps(site.index))
    assert "not the file that was published" in fetch.fails(site.folder, "--manifest-sha256", pin)


def test_a_yanked_release_goes_only_to_an_exact_pin(fetch, dist, reissue, ship, folder, serve):
    site = folder / "site"
    for release in (dist, reissue("9.0", "x64")):
        assert ship("publish", "--dist", release, "--to", site)[0] == 0
    newest = fetch(url := serve(site))
    assert newest["version"] == "9.0"
    assert ship("yank", "9.0", "--to", site, "--reason", "wrong output")[0] == 0
    earlier = fetch(url)["version"]
    assert earlier == fetch(url, "--commit", newest["commit"])["version"] != "9.0"
    assert fetch(url, "--offline")["version"] == earlier
    for pin in (["--version", "9.0"], ["--manifest-sha256", newest["manifest_sha256"]]):
        assert "llama-runtime 9.0 is yanked: wrong output" in fetch.run(url, *pin).stderr
        assert json.loads((fetch.target / "fetched.json").read_bytes())["version"] == "9.0"
    assert ship("yank", earlier, "--to", site)[0] == 0
    assert "yanked" in fetch.fails(url)


def test_the_users_own_files_stay_and_damage_is_repaired(fetch, site):
    fetch(site.folder, "--variant", "avx")
    (models := fetch.target / "models").mkdir(0o700)
    (models / "empty").mkdir()
    (models / "mine.gguf").write_text("mine")
    (fetch.target / "link").symlink_to("models")
    fetch(site.folder, "--variant", "x64")
    good = snapshot(fetch.target)
    assert not [name for name in good if "avx" in name]
    assert good["models/mine.gguf"] == sha256(b"mine") and (models / "empty").is_dir()
    assert models.stat().st_mode & 0o777 == 0o700
    assert os.readlink(fetch.target / "link") == "models"

    (fetch.target / "components" / "core.json").write_text("[" * 100_000)
    (fetch.target / "lib" / "libggml-cpu-x64.so").unlink()
    fetch(site.folder, "--variant", "x64")
    assert snapshot(fetch.target) == good
    runner = fetch.target / site.part("core")["descriptor"]["roles"]["runner"]
    runner.chmod(0o644)
    fetch(site.folder, "--variant", "x64")
    assert os.access(runner, os.X_OK)


def test_a_folder_that_is_no_runtime_is_not_replaced(fetch, site, tmp_path):
    (fetch.target / ".git").mkdir(parents=True)
    assert "neither empty nor a runtime" in fetch.fails(site.folder, status=2)
    assert os.listdir(fetch.target.parent) == ["runtime"]
    (fetch.target / ".git").rmdir()
    (fetch.target / ".gitkeep").touch()
    fetch(site.folder)
    assert (fetch.target / ".gitkeep").exists()
    assert "run this from outside it" in fetch.fails(site.folder, "--to", ".", status=2)


def test_a_user_with_no_home_can_fetch(fetch, site, tmp_path):
    (tmp_path / "file").touch()
    arguments = ["fetch", "--from", site.folder, "--to", fetch.target]
    fetch.user(arguments, program=fetch.program, XDG_CACHE_HOME=tmp_path / "file", **DIRECT)
    shutil.rmtree(fetch.target)
    fetch.user(arguments, program=fetch.program, **DIRECT)
    manifest = site.release["manifest"]["sha256"]
    assert (tmp_path / "xdg" / "llama-runtime" / "downloads" / manifest).exists()


def test_with_nothing_installed_the_wheel_runs_as_it_is(fetch, site):
    (wheel,) = site.home.glob("llama_runtime-*-any.whl")

    def run(*arguments):
        command, settings = ["-S", "-m", "llama_runtime", *arguments], {"PYTHONPATH": wheel}
        return fetch.user(command, LLAMA_RUNTIME_DIR=fetch.target, **DIRECT | settings).stdout

    run(*fetch.arguments(site.folder))
    assert "passed in" in run("selftest")


def test_uvx_needs_only_the_wheels_address(fetch, site, serve, python):
    (wheel,), url = site.home.glob("llama_runtime-*-any.whl"), serve(site.folder)
    uvx = ["-m", "uv", "tool", "run", "--no-config", "--no-index", "--python", python, "--from"]
    uvx += [f"{url}/{wheel.relative_to(site.folder)}", "llama-runtime"]
    settings = {"UV_TOOL_DIR": fetch.cache / "tools", "UV_NO_CACHE": 1, "no_proxy": "*"}
    fetch.user([*uvx, *fetch.arguments(url)], program=sys.executable, **DIRECT | settings)
    assert (fetch.target / "fetched.json").exists()


def test_a_python_without_ssl_lacks_only_https(fetch, site, serve, tmp_path):
    (stand_ins := tmp_path / "no-ssl").mkdir()
    for name in ("_ssl", "_hashlib"):
        (stand_ins / f"{name}.py").write_text("raise ImportError('built without OpenSSL')")
    assert fetch.user("import ssl", check=False, PYTHONPATH=stand_ins).returncode == 1
    fetch(url := serve(site.folder), PYTHONPATH=stand_ins)
    settings = DIRECT | {"PYTHONPATH": stand_ins, "LLAMA_RUNTIME_DIR": fetch.target}
    for command, text in (("doctor", str(fetch.target)), ("selftest", "passed in")):
        assert text in fetch.user([command], program=fetch.program, **settings).stdout
    assert "no ssl module" in fetch.fails(url.replace("http", "https"), PYTHONPATH=stand_ins)
