"""Each key and value of each sample is read back. This file alone names the private readers."""

import json
import shutil

import pytest
import yaml

from llamaship.artifacts.evidence import EvidenceStore, Subject, read_records
from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.artifacts.speeds import Results
from llamaship.builder.abi.difference import differences
from llamaship.config.project import load_project
from llamaship.publish.catalog import Catalog
from llamaship.smoke.rules import Rules, rules_of


def leaves(value, path=()):
    """Each value by its path, as text, because our YAML has no other kind of value."""
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {p: v for key, inner in items for p, v in leaves(inner, (*path, key)).items()}
    return {path: value if isinstance(value, str) else json.dumps(value)}


def assert_holds(model, stored):
    """A later reader may know more keys."""
    expected = leaves(stored)
    assert expected
    found = leaves(model.model_dump(mode="json", by_alias=True))
    assert {path: found.get(path) for path in expected} == expected


def read(path):
    if path.suffix == ".json":
        return json.loads(path.read_bytes())
    return yaml.load(path.read_bytes(), yaml.BaseLoader)


@pytest.fixture(scope="module", params=["released", "released-e63806e"])
def stored_by(repository, request):
    return repository / "tests" / "data" / request.param


@pytest.fixture(scope="module")
def old_project(stored_by):
    return load_project(stored_by / "project" / "build_matrix.yaml")


def test_the_matrix(old_project):
    stored = read(old_project.file)
    for variant in stored["variants"]:
        # One model is short for a list of one.
        variant["emulate"] = {
            emulator: [models] if isinstance(models, str) else models
            for emulator, models in variant["emulate"].items()
        }
    for variant in stored["gpu_variants"]:
        # `packaging` puts the upper bound first.
        for index, text in enumerate(variant.get("requires", [])):
            name, _, bounds = text.partition(">=")
            lower, upper = bounds.split(",")
            variant["requires"][index] = f"{name}{upper},>={lower}"
    assert_holds(old_project.matrix, stored)


def test_the_recipes(old_project):
    files = {path.stem: read(path) for path in old_project.root.glob("recipes/*.yaml")}
    assert len(files) >= 10

    def inherited(name):
        own = dict(files[name])
        del own["format_version"]
        merged = inherited(own.pop("extends")) if "extends" in own else {}
        for key, value in own.items():
            if key in merged and not isinstance(value, str):
                merged[key] = (
                    merged[key] + value if isinstance(value, list) else merged[key] | value
                )
            else:
                merged[key] = value
        return merged

    for name in files:
        stored = inherited(name)
        resolved = old_project.recipes.named(name, None, ())
        options = {option: setting.value for option, setting in resolved.cmake.items()}
        assert options == stored.pop("cmake", {})
        if stored:
            assert_holds(resolved.recipe, stored)


def test_the_pins(old_project):
    rules = rules_of(old_project)
    models = {
        "source.yaml": old_project.source,
        "model.yaml": old_project.model,
        "model-reference.json": rules.model_reference,
        "audio-reference.json": rules.audio,
        **{f"toolchain-{name}.yaml": pin for name, pin in old_project.toolchains.items()},
    }
    files = list(old_project.root.glob("pins/*"))
    assert len(files) >= 17
    for path in files:
        assert_holds(models[path.name], read(path))


def test_a_source_pin_of_another_kind(stored_by, tmp_path):
    root = shutil.copytree(stored_by / "project", tmp_path / "project")
    pins = list(stored_by.glob("source-from-*.yaml"))
    assert pins
    for pin in pins:
        shutil.copy(pin, root / "pins" / "source.yaml")
        assert_holds(load_project(root / "build_matrix.yaml").source, read(pin))


def test_the_manifest(stored_by):
    stored = read(stored_by / "dist" / "manifest.json")
    # These are for people and for `fetch`. A site gets the very bytes, as test_site.py shows.
    del stored["tree"], stored["parts"]
    for file in stored["files"]:
        del file["size"]
    assert_holds(ReleaseDir(stored_by / "dist").manifest, stored)


def test_each_record(stored_by):
    files = sorted(stored_by.glob("dist/evidence/*.json"))
    assert files
    for record, path in zip(read_records(files), files, strict=True):
        assert_holds(record, read(path))


def test_the_list_of_a_sites_releases(stored_by):
    file = stored_by / "site" / "releases.json"
    assert_holds(Catalog.parse(file.read_bytes(), "the site"), read(file))


def test_a_releases_evidence(samples):
    files = sorted(samples.glob("dist/evidence/*.json"))
    assert len(files) == 8
    for record, path in zip(ReleaseDir(samples / "dist").records(), files, strict=True):
        assert_holds(record, read(path))


def test_the_store_of_evidence(samples):
    stored = {one["machine"]: one for one in map(read, samples.glob("evidence/*/*.json"))}
    subject = Subject.model_validate(stored["native"]["subject"])
    records = EvidenceStore(samples / "evidence").about(subject)
    assert sorted(record.machine for record in records) == ["native", "qemu"]
    for record in records:
        assert_holds(record, stored[record.machine])


@pytest.mark.parametrize(
    ("name", "kind"), [("dist/gate/rules.json", Rules), ("bench.json", Results)]
)
def test_a_file_that_is_one_value(samples, name, kind):
    assert_holds(kind.model_validate_json((samples / name).read_bytes()), read(samples / name))


def test_a_pin_move_compares_with_the_abi_description(samples):
    path = samples / "dist" / "abi" / "linux-x86_64.json"
    old = read(path)
    new = read(path)
    assert differences(old, new) == []
    del new["functions"]["llama_log_set"]
    new["types"]["struct llama_batch"]["fields"][0]["name"] = "count"
    new["constants"]["GGML_LOG_LEVEL_WARN"] = 2
    broken = {change.name.partition(".")[0] for change in differences(old, new) if change.breaks}
    assert broken == {"llama_log_set", "llama_batch", "GGML_LOG_LEVEL_WARN"}
