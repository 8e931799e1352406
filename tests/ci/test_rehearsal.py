"""matrix.yml from plan to gather, and what gather refuses."""

import gzip
import json
import re
import shutil
import zipfile

import pytest

from llamaship.artifacts.archives import write_tar
from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.cache import file_hash
from llamaship.pipeline.steps import Pipeline
from support.act import write_scripts
from support.workflows import EACH_FORM, WHOLE

pytestmark = pytest.mark.long

STAGES = "build", "shares", "gpu", "wheels"
PLAN = """
mkdir -p "$WORK/pins" "$WORK/models" && touch "$WORK/pins/none" "$WORK/models/none"
cat "$PLAN" >> "$GITHUB_OUTPUT"
"""
X86, ARM = "part=linux-x86_64=", "part=linux-aarch64="
each_form = pytest.mark.parametrize("rehearsal", EACH_FORM, indirect=True)
with_arm = pytest.mark.parametrize("rehearsal", [WHOLE], indirect=True)


@pytest.fixture
def parts(rehearsal, tmp_path):
    others = shutil.ignore_patterns("model.gguf", "dist", "pins", "models", "base=*")
    return shutil.copytree(rehearsal.artifacts, tmp_path / "parts", ignore=others)


@pytest.fixture
def sole_part(rehearsal, parts):
    """One job's artifact, and a variant that no other artifact holds."""
    if rehearsal.whole:
        return parts / ARM, "armv8"
    return parts / "part=linux-x86_64.vulkan=", "vulkan"


@pytest.fixture
def gather(ship, rehearsal, parts, tmp_path):
    def run(*options, status=1):
        where = "--matrix", rehearsal.matrix, "--dist", tmp_path / "dist"
        found, _, errors = ship("gather", *where, "--parts", parts, "--set", "full", *options)
        assert found == status, errors
        assert (tmp_path / "dist" / "manifest.json").exists() == (status == 0)
        return errors

    return run


def change(path, edit):
    content = json.loads(path.read_bytes())
    edit(content)
    path.write_text(json.dumps(content))


def statuses(dist):
    entries = json.loads((dist / "manifest.json").read_bytes())["variants"]
    return {(entry["platform"], entry["variant"]): entry["status"] for entry in entries}


@each_form
def test_the_graph_gives_one_release(rehearsal, pip_install, user, answers, tmp_path):
    stages = {job.split()[0] for job in rehearsal.run.results}
    assert stages == {"plan", "build", "gpu", "smoke", "wheels", "gather"}
    dist = rehearsal.artifacts / "dist"
    expected = {
        ("linux-x86_64", "x64"): "passed",
        ("linux-x86_64", "avx2"): "passed",
        ("linux-x86_64", "vulkan"): "unverified",
    }
    if rehearsal.whole:
        expected["linux-aarch64", "armv8"] = "emulated"
    assert statuses(dist) == expected
    for file in json.loads((dist / "manifest.json").read_bytes())["files"]:
        assert file_hash(dist / file["name"]) == file["sha256"]
    assert len(list(dist.glob("*.whl"))) == (7 if rehearsal.whole else 5)
    assert {path.stem for path in dist.glob("abi/*")} == {platform for platform, _ in expected}
    assert not list(rehearsal.artifacts.rglob("site"))
    for kind in ("flat", "npm", "nuget"):
        assert list(rehearsal.artifacts.rglob(kind)) == [dist / kind]
    assert (dist / "flat" / "llama-runtime-0.1.0-linux-x86_64-flat-gpu-vulkan.tar.gz").exists()
    assert "smoke avx2:" in rehearsal.run.logs["smoke linux-x86_64"]
    python = pip_install(tmp_path / "venv", "--no-index", "-f", dist, "llama-runtime[cpu]")
    assert user(answers, program=python).stdout == "avx2\n"


@each_form
def test_the_artifact_can_be_published(rehearsal, ship, tmp_path):
    where = "--matrix", rehearsal.matrix, "--dist", rehearsal.artifacts / "dist"
    assert ship("publish", *where, "--to", tmp_path)[0] == 0
    constraints = (tmp_path / "constraints" / "llama-runtime" / "latest.txt").read_text()
    assert constraints.count("llama-runtime-core @") == (2 if rehearsal.whole else 1)


@each_form
def test_a_gathered_wheel_is_the_one_that_a_laptop_makes(rehearsal, dist):
    for pattern in ("llama_runtime-*.whl", "llama_runtime_core-*x86_64.whl"):
        (ours,), (theirs,) = dist.glob(pattern), (rehearsal.artifacts / "dist").glob(pattern)
        if "core" in pattern:
            # This matrix offers other variants, which the core lists.
            with zipfile.ZipFile(ours) as a, zipfile.ZipFile(theirs) as b:
                differing = {name for name in a.namelist() if a.read(name) != b.read(name)}
            assert {name.rpartition("/")[2] for name in differing} == {
                "core.json",
                "RECORD",
                "sbom.cdx.json",
            }
        else:
            assert ours.read_bytes() == theirs.read_bytes()


@with_arm
def test_a_run_on_the_targets_own_runner_raises_the_status(gather, parts, tmp_path):
    emulated = min((parts / ARM).glob("evidence/armv8-smoke-qemu-*"))
    # A stand-in for the record of an arm64 runner, which runs more cases than an emulator.
    whole = json.loads(min(parts.glob("*/evidence/avx2-smoke-native-*")).read_bytes())["results"]
    record = shutil.copy(emulated, parts / "armv8-smoke-native-1.json")
    change(record, lambda r: r.update(machine="native", time="2030-01-01T00:00:00Z", results=whole))
    gather(status=0)
    assert statuses(tmp_path / "dist")["linux-aarch64", "armv8"] == "passed"
    with zipfile.ZipFile(next(tmp_path.glob("dist/*_cpu-*aarch64.whl"))) as wheel:
        assert (
            json.loads(wheel.read("llama_runtime/components/cpu-armv8.json"))["status"] == "passed"
        )
    shutil.rmtree(tmp_path / "dist")
    assert "does not hold the files and statuses" in gather("--wheels", rehearsal_wheels(parts))

    change(record, lambda r: r["results"][0].update(problem="wrong"))
    assert "armv8 for linux-aarch64 failed its checks" in gather()


def rehearsal_wheels(parts):
    (folder := parts.with_name("wheels")).mkdir(exist_ok=True)
    for wheel in parts.glob("wheels=*/*.whl"):
        shutil.copy(wheel, folder)
    return folder


@each_form
def test_a_missing_variant(gather, parts):
    shutil.rmtree(parts / "part=linux-x86_64.vulkan=")
    assert "lacks vulkan for linux-x86_64" in gather()


@each_form
def test_a_missing_wheel(gather, parts):
    next((wheels := rehearsal_wheels(parts)).glob("*vulkan*")).unlink()
    assert "holds it 0 times" in gather("--wheels", wheels)


@each_form
def test_mixed_commits(gather, sole_part):
    part, _ = sole_part
    change(part / "manifest.json", lambda manifest: manifest.update(commit="1" * 40))
    assert "a release cannot mix commits" in gather()


@pytest.mark.parametrize("key", ["core", "module"])
@each_form
def test_evidence_for_another_hash(gather, parts, key):
    record = max(parts.glob(f"{X86}evidence-passed/avx2-smoke-native-*"))
    change(record, lambda r: r["subject"].update({key: "0" * 64}))
    assert "is evidence for another hash" in gather()


@each_form
def test_wrong_output_under_another_gate_still_counts(gather, parts):
    record = max(parts.glob(f"{X86}evidence-passed/avx2-smoke-native-*"))
    change(record, lambda r: r["subject"].update(rules="0" * 64))
    change(record, lambda r: r["results"][0].update(problem="wrong"))
    assert "avx2 for linux-x86_64 failed its checks" in gather()


@each_form
def test_a_file_that_changed_on_the_way(gather, sole_part):
    part, variant = sole_part
    (archive,) = part.glob(f"archives/*{variant}*")
    archive.write_bytes(archive.read_bytes()[:-9])
    assert "is not the file that manifest.json lists" in gather()


@pytest.mark.parametrize(
    ("extra", "words"),
    [({}, None), ({"lib/extra.so": b""}, "the files that were checked"), (None, "is damaged")],
)
@each_form
def test_an_archive_that_was_packed_again(gather, parts, extra, words):
    release_dir = ReleaseDir(parts / "part=linux-x86_64.vulkan=")
    name, files = (
        release_dir.archive("linux-x86_64", "core"),
        release_dir.tree("linux-x86_64", "core"),
    )
    write_tar(release_dir.folder / name, {} if extra is None else files | extra)
    repacked = gzip.compress(gzip.decompress((release_dir.folder / name).read_bytes()), 1)
    (release_dir.folder / name).write_bytes(repacked)

    def list_it(manifest):
        (entry,) = (file for file in manifest["files"] if file["name"] == name)
        entry["sha256"] = file_hash(release_dir.folder / name)

    change(release_dir.folder / "manifest.json", list_it)
    assert (words or "") in gather(status=1 if words else 0)


@each_form
def test_a_part_from_another_matrix(gather, sole_part):
    manifest = sole_part[0] / "manifest.json"
    needs = json.loads(manifest.read_bytes())["variants"][0]["needs"]
    change(manifest, lambda m: m["variants"][0].update(needs=["sve"]))
    assert "other `needs`" in gather()
    local = {"needs": needs, "cuda": {"narrowed": True, "toolkit_pinned": True}}
    change(manifest, lambda m: m["variants"][0].update(local))
    assert "was built with CUDA options" in gather()


@each_form
def test_a_gpu_module_that_was_built_beside_another_core(gather, parts):
    manifest = parts / "part=linux-x86_64.vulkan=" / "manifest.json"
    change(manifest, lambda content: content["variants"][-1].update(core="0" * 64))
    assert "have different cores" in gather()


@each_form
def test_a_variant_without_its_audit(gather, sole_part):
    part, variant = sole_part

    def forget(manifest):
        manifest["files"] = [f for f in manifest["files"] if f"{variant}-audit" not in f["name"]]

    change(part / "manifest.json", forget)
    assert "has no record of its audit" in gather()


@with_arm
def test_the_gate_says_when_a_release_is_for_another_machine(rehearsal, ship):
    status, _, errors = ship("gate", "--dist", rehearsal.artifacts / ARM)
    assert (status, "linux-aarch64 is for aarch64, not x86_64" in errors) == (2, True)


@each_form
def test_the_action_takes_this_runners_part_of_a_gathered_release(use, rehearsal):
    outputs, log = use("pwd", dist=str(rehearsal.artifacts / "dist"), path="$(id) runtime")
    assert outputs["lib-dir"] == f"{log.splitlines()[-1]}/$(id) runtime/lib"
    assert outputs["cpu"] == "avx2"


@each_form
def test_an_artifact_holds_no_file_twice(rehearsal):
    for part in rehearsal.artifacts.glob("part=*="):
        assert [path.name for path in part.glob("*.whl") if "-any." not in path.name] == []
        assert not (part / "gate" / "model.gguf").exists()
    assert "without the real model" not in rehearsal.run.logs["smoke linux-x86_64"]


@each_form
def test_a_newer_audit_leaves_the_stripped_base_alone(rehearsal, project, cache, monkeypatch):
    """As in a job that has a newer disassembler than the one that built the base."""
    monkeypatch.setattr("llamaship.audit.policy.metadata.version", lambda _: "999")
    base = ReleaseDir(rehearsal.artifacts / X86)
    pipeline = Pipeline(project.for_platform(), cache, base)
    verdict = pipeline.audit(pipeline.project.variants["avx2"], reuse=False)
    assert verdict.status != "failed"
    assert set(verdict.records) <= set(base.records())


@pytest.mark.parametrize("rehearsal", ["brief"], indirect=True)
def test_wrong_output_outlasts_running_all_jobs_again(rehearsal, runner_for, drivers, tmp_path):
    runner = runner_for(rehearsal.matrix.parents[1])
    name = "linux-x86_64.vulkan"
    row = {"id": name, "runner": "ubuntu-24.04", "which": "--variant=vulkan"}
    # Only the smoke job gets a runner. The others' part is played by the rehearsal's artifact.
    stages = [f"{stage}={json.dumps([{'runner': 'none'}])}" for stage in STAGES]
    plan = "\n".join([*stages, f"smoke={json.dumps([row])}"])
    runner.jobs["plan"] = {
        "PATH": write_scripts(tmp_path, llamaship=PLAN),
        "PLAN": tmp_path / "plan",
    }
    (tmp_path / "plan").write_text(f"{plan}\n")

    def attempt(number, card):
        """The builds give the same bytes again. The model's cases would only take time."""
        # "Re-run all jobs" starts with no artifacts: actions/upload-artifact's issue 323.
        shutil.rmtree(runner.artifacts)
        shutil.copytree(rehearsal.artifacts / f"part={name}=", runner.artifacts / f"part={name}=")
        (runner.artifacts / f"model={name}").mkdir()
        runner.jobs["smoke"] = {"LD_LIBRARY_PATH": drivers, "STAND_IN_VULKAN": f"2:1002:{card}"}
        runner.variables["GITHUB_RUN_ATTEMPT"] = number
        return runner.run("full.yml")

    assert attempt(1, "iq1_s").results[f"smoke {name}"] == "failure"
    again = attempt(2, "Radeon")
    assert again.results[f"smoke {name}"] == "failure"
    assert re.search(r"FAILED vulkan: .*iq1_s", again.logs[f"smoke {name}"])
    assert (runner.artifacts / f"part={name}=evidence-2").is_dir()
