"""A matrix that says only what differs from the built-in one."""

import shutil
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from llamaship.builder.jobs import plan
from llamaship.config.project import load_project
from llamaship.errors import InputError

ROOT = Path(__file__).parents[2]
BUILT_IN = yaml.load((ROOT / "build_matrix.yaml").read_bytes(), yaml.CBaseLoader)
HEAD = "format_version: 1\nextends: built-in\nversion: 1.0\n"


def names(key):
    return [entry["name"] for entry in BUILT_IN[key]]


def some(key):
    return st.lists(st.sampled_from(names(key)), unique=True)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    file = tmp_path_factory.mktemp("short") / "build_matrix.yaml"

    def read(text):
        file.write_text(HEAD + text)
        return load_project(file)

    return read


@pytest.fixture
def short(tmp_path, monkeypatch):
    """Writes the matrix of the current folder."""
    monkeypatch.chdir(tmp_path)
    return lambda text: (tmp_path / "build_matrix.yaml").write_text(HEAD + text)


def options(variant):
    return {name: setting.value for name, setting in variant.cmake.items()}


def builds(project):
    """For each platform and variant in order: all that makes it what it is."""
    found = {}
    for platform in project.matrix.platforms:
        built = project.for_platform(platform.name)
        for v in built.buildable(platform):
            facts = v.needs, v.signature, v.known_faults, v.known_limits, v.emulate, v.least_status
            found[platform.name, v.name] = *facts, options(v), v.recipe.recipe
    return found


def test_with_nothing_else_it_builds_the_same_bytes(load, project):
    def keys(one):
        return [plan(one, one.platform, v).key for v in (None, *one.buildable(one.platform))]

    inherited = load("")
    assert builds(inherited) == builds(project)
    assert keys(inherited) == keys(project)
    assert (inherited.toolchains, inherited.model) == (project.toolchains, project.model)


@settings(max_examples=20)
@given(platforms=some("platforms"), gpus=some("gpu_variants"), without=some("variants"))
def test_leaving_things_out_changes_nothing_else(load, project, platforms, gpus, without):
    offered = {e["name"] for e in BUILT_IN["gpu_variants"] if set(e["platforms"]) & set(platforms)}
    gpus = [name for name in gpus if name in offered]
    short = load(yaml.safe_dump({"platforms": platforms, "gpu_variants": gpus, "without": without}))
    wanted = {*names("variants"), *gpus} - set(without)
    expected = [(k, v) for k, v in builds(project).items() if k[0] in platforms and k[1] in wanted]
    assert list(builds(short).items()) == expected
    assert {wheel.name for wheel in short.matrix.wheels} == {"cpu", *gpus}


def test_without_a_list_of_gpu_variants_each_platform_has_its_own(load):
    assert [e.name for e in load("platforms: [macos-arm64]").matrix.gpu_variants] == ["metal"]


def test_a_list_whose_lines_are_commented_out_is_empty(load):
    assert load("gpu_variants:\n  # - cu12\n").matrix.gpu_variants == ()


def test_a_recipe_cannot_drop_the_built_in_one_by_accident(short, ship, tmp_path):
    short("")
    (tmp_path / "recipes").mkdir()
    (recipe := tmp_path / "recipes" / "core.yaml").write_text("cmake: {QUICK_CORE: OFF}\n")
    status, _, errors = ship("list")
    assert (status, "core.yaml:1:1: would replace the whole" in errors) == (2, True)
    recipe.write_text("extends: core\n" + recipe.read_text())
    assert ship("list")[0] == 0


AMENDED = """\
name: acme
platforms:
  - {name: macos-arm64, runner: our-mac, without: [i8mm]}
  - linux-x86_64
  - {name: linux-new, os: linux, arch: x86_64, libc: glibc 2.28, toolchain: linux-x86_64}
gpu_variants:
  - {name: cu12, cuda: {architectures: [sm_86]}}
  - vulkan
variants:
  - {name: zen, extends: avx2, needs: [sse4a], named_for: [avx2]}
  - {name: zen2, extends: zen, cmake: {X: 12.10}}
  - {name: avx2-vnni, cmake: {GGML_LTO: ON}}
  - {name: sve, known_faults: [{reason: ours, with_flags: [sve2]}]}
without: [sse42]
wheels:
  - {name: zen, variants: [zen, zen2]}
"""


def test_an_entry_says_only_what_differs(load):
    project = load(AMENDED)
    linux, mac, new = project.matrix.platforms
    assert (mac.runner, mac.macos, new.libc) == ("our-mac", "14.0", "glibc 2.28")
    assert [variant.name for variant in project.buildable(mac)] == ["dotprod"]
    order = " ".join(variant.name for variant in project.buildable(linux))
    assert order.startswith("x64 avx avx-f16c avx-fma avx2 zen zen2 avx2-vnni avx512 ")
    assert order.endswith(" amx vulkan cu12")
    cuda = project.variants["cu12"].cuda
    assert (cuda.toolkit, cuda.architectures) == ("12.9", ["sm_86"])
    wanted = {"GGML_LTO": "ON", "TUNE_PREFETCH_Q4_K": "ON"}
    assert options(project.variants["avx2-vnni"]).items() >= wanted.items()
    theirs, ours = project.variants["sve"].known_faults
    assert (theirs.sve_bits_other_than, ours.reason) == ((128, 256), "ours")
    assert [wheel.name for wheel in project.matrix.wheels] == ["cpu", "vulkan", "cu12", "zen"]


@pytest.mark.parametrize("text", ["", AMENDED])
def test_the_resolved_matrix_is_a_whole_one_that_means_the_same(short, ship, tmp_path, text):
    short(text)
    status, whole, _ = ship("list", "--resolved")
    assert (status, "extends" in yaml.safe_load(whole)) == (0, False)
    (tmp_path / "whole.yaml").write_text(whole)
    first, second = (load_project(tmp_path / name) for name in ("build_matrix.yaml", "whole.yaml"))
    assert builds(first) == builds(second)
    assert first.matrix.model_copy(update={"extends": None}) == second.matrix


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("platforms: [linux-x86-64]", "4:13: platforms[0]: 'linux-x86-64' is not built in; did"),
        ("platforms: linux-x86_64", "4:1: platforms: must be a list"),
        ("platforms: [macos-arm64, macos-arm64]", "4:26: platforms[1]: duplicate name"),
        ("platforms: [{runner: big}]", "4:13: platforms[0]: must be a name, or a mapping"),
        ("platforms: [{name: macos-arm64, runer: a}]", "4:33: platforms[0].runer: unknown key"),
        ("platforms: [linux-x86_64]\ngpu_variants: [metal]", "5:16: gpu_variants[0]: metal needs"),
        ("gpu_variants: [{name: cu13, cuda: {toolkit: 13.2}}]", "4:36: gpu_variants[0].cuda.tool"),
        ("variants: [avx2]", "4:12: variants[0]: every built-in variant is inherited; `without`"),
        ("variants: [{name: avx2, extends: avx}]", "4:25: variants[0].extends: avx2 is built in"),
        ("variants: [{name: amx, needs: [avx3]}]", "4:32: variants[0].needs[0]: 'avx3' is no CPU"),
        ("variants: [{name: avx_fma, extends: avx2}]", "4:13: variants[0].name: duplicate name"),
        ("without: [sse4]", "4:11: without[0]: there is no variant 'sse4'; did you mean 'sse42'?"),
    ],
)
def test_a_mistake_is_shown_once_and_where_it_was_typed(short, ship, text, message):
    short(text)
    status, _, errors = ship("list")
    assert (status, len(errors.splitlines())) == (2, 1), errors
    assert errors.startswith(f"llamaship: build_matrix.yaml:{message}")


def test_a_short_matrix_that_does_not_say_so(short, ship, tmp_path):
    (tmp_path / "build_matrix.yaml").write_text("format_version: 1\nversion: 1\n")
    status, _, errors = ship("list")
    assert (status, "needs `extends: built-in`" in errors) == (2, True)


WORDS = st.sampled_from(["avx2", "cu12", "metal", "cpu", "linux-x86_64", "mine", "avx", "", None])
KEYS = st.sampled_from(["name", "extends", "needs", "platforms", "toolchains", "cuda", "variants"])
VALUES = st.recursive(WORDS, lambda v: st.lists(v) | st.dictionaries(KEYS, v), max_leaves=4)
ENTRIES = st.builds(lambda name, rest: rest | {"name": name}, WORDS, st.dictionaries(KEYS, VALUES))
LISTS = st.sampled_from(["platforms", "variants", "gpu_variants", "wheels", "without"])


@settings(max_examples=40)
@given(st.dictionaries(LISTS, VALUES | st.lists(WORDS | ENTRIES, max_size=3), min_size=1))
def test_any_matrix_is_read_or_refused_with_a_place(load, data):
    try:
        assert set(load(yaml.safe_dump(data)).variants) >= set(names("variants"))
    except InputError as error:
        assert all(".yaml:" in line for line in str(error).splitlines())


def test_a_pin_of_the_projects_own_takes_the_place_of_one(short, tmp_path, project):
    short("")
    (pins := tmp_path / "pins").mkdir()
    with pytest.raises(InputError, match=r"pins/source\.yaml: cannot be read"):
        load_project(Path("build_matrix.yaml"))
    shutil.copy(ROOT / "pins" / "source.yaml", pins)
    text = (ROOT / "pins" / "toolchain-qemu.yaml").read_text() + "glibc: 2.99\n"
    (pins / "toolchain-qemu.yml").write_text(text)
    with pytest.raises(InputError, match=r"name it toolchain-qemu\.yaml"):
        load_project(Path("build_matrix.yaml"))
    (pins / "toolchain-qemu.yml").rename(pins / "toolchain-qemu.yaml")
    own = load_project(Path("build_matrix.yaml"))
    assert own.toolchains.pop("qemu").glibc == "2.99"
    assert own.toolchains.items() <= project.toolchains.items()
    assert own.pins / "audio-reference.json" == ROOT / "pins" / "audio-reference.json"
    assert own.pins / "accepted.yaml" == Path("pins/accepted.yaml")


def test_list_names_the_platform_unless_it_is_this_machines(short, ship):
    short("platforms: [windows-x86_64]\ngpu_variants: []")
    assert ship("list")[1].count("--platform windows-x86_64") == 12
