"""Which licence texts ship, for small trees that stand in for llama.cpp."""

from pathlib import Path

import pytest

from llamaship.artifacts.stage import write_files
from llamaship.builder.tree import notices
from llamaship.config.schema import License
from llamaship.errors import InputError
from llamaship.toolchain import Toolchain

TREE = {
    "LICENSE": b"Upstream's",
    "ggml/ggml.c": b"",
    "vendor/known/known.h": b"/* Known's */ int a;",
    "vendor/stripped/stripped.c": b"",
    "vendor/group/new/src/new.c": b"",
    "vendor/group/new/COPYING": b"New's",
    "vendor/bare/bare.h": b"// Bare's",
}
RECIPE = {
    "llama.cpp": License(file="LICENSE", covers=("ggml/*",)),
    "known": License(
        file="vendor/known/known.h", start="Known", end="*/", covers=("vendor/known/*",)
    ),
    "stripped": License(file="vendor/stripped/LICENSE", covers=("vendor/stripped/*",)),
    "gone": License(file="vendor/gone/LICENSE", covers=("vendor/gone/*",)),
}


@pytest.fixture
def shipped(tmp_path, project, monkeypatch):
    write_files(tmp_path / "tree", TREE)
    write_files(tmp_path / "built-in", {"vendor/stripped/LICENSE": b"Stripped's"})
    monkeypatch.setattr(notices, "built_in_tree", lambda _: tmp_path / "built-in")
    toolchain = Toolchain(Path("none"), project.toolchains["linux-x86_64"])

    def texts(*compiled, **more):
        found = notices.Notices(RECIPE | more, tmp_path / "tree", toolchain, Path("none"), None)
        return found.of({"ggml/ggml.c", *compiled})

    return texts


def test_only_what_was_compiled_has_its_notice(shipped):
    assert shipped() == {"llama.cpp": b"Upstream's"}
    assert shipped("vendor/known/known.h")["known"] == b"Known's "


def test_a_text_that_a_package_leaves_out_comes_from_the_built_in_pin(shipped):
    assert shipped("vendor/stripped/stripped.c")["stripped"] == b"Stripped's"


def test_a_new_library_brings_its_own_licence_file(shipped):
    assert shipped("vendor/group/new/src/new.c")["new"] == b"New's"


def test_bundled_code_without_a_notice_stops_until_a_recipe_gives_one(shipped):
    with pytest.raises(InputError, match=r"has no notice: vendor/bare/bare\.h"):
        shipped("vendor/bare/bare.h")
    own = License(file="vendor/bare/bare.h", start="Bare")
    assert shipped("vendor/bare/bare.h", bare=own)["bare"] == b"Bare's"


def test_a_misspelt_file_is_an_error(shipped):
    with pytest.raises(InputError, match="the licence of mine is not in LICENCE"):
        shipped(mine=License(file="LICENCE"))


def test_the_real_core_and_module(pipeline, project):
    """Upstream's CMake files link libmtmd with these, and its helper leaves out video."""

    def names(component):
        return {Path(name).stem for name in component.files if name.startswith("licenses/")}

    core = names(pipeline.builder.core)
    assert {"llama.cpp", "miniaudio", "stb_image", "sha1", "xxhash", "nlohmann-json"} <= core
    assert core.isdisjoint({"cpp-httplib", "subprocess", "llamafile"})
    module = pipeline.builder.module(project.variants["avx2"])
    assert names(module) == {"llama.cpp", "llamafile", "yarn"}
