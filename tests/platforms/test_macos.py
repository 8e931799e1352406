"""The runtime as Zig cross-links it. Nothing here is run, and Apple's compiler is not used."""

import json

import pytest

from llamaship.config.project import load_project


@pytest.mark.usefixtures("cache")
def test_apples_compiler_is_asked_for_only_on_a_mac(folder, ship):
    status, _, errors = ship("build", "--platform", "macos-arm64", "--variant", "dotprod")
    assert (status, "runs only on macos aarch64" in errors) == (2, True)


@pytest.mark.platforms
@pytest.mark.parametrize(
    ("platform", "arch", "variant"),
    [("macos-arm64", "aarch64", "dotprod"), ("macos-x86_64", "x86_64", "avx2")],
)
def test_the_whole_runtime_links_and_passes_the_audit(
    folder, edit, ship, install_for, platform, arch, variant
):
    pin = (folder / "pins" / "toolchain-linux-musl-x86_64.yaml").read_text()
    pin = pin.replace("triple: x86_64-linux-musl", f"triple: {arch}-macos")
    (folder / "pins" / f"toolchain-{platform}.yaml").write_text(pin)
    # Zig takes the name of a CPU where Clang takes that of an architecture.
    edit("ARM_ARCH: armv8.2-a+dotprod+fp16}", "ARM_ARCH: apple_m1}")
    assert load_project(folder / "build_matrix.yaml").toolchains[platform].compiler == "zig"
    status, _, errors = ship("release", "--platform", platform, "--variant", variant)
    assert status == 0, errors
    (entry,) = json.loads((folder / "dist" / "manifest.json").read_bytes())["variants"]
    assert entry["status"] == "unverified"
    tag = "macosx_{}_0_" + arch.replace("aarch64", "arm64")
    assert not install_for(tag.format(13), folder / "dist", folder / "old")
    assert install_for(tag.format(15), folder / "dist", folder / "site")
    assert (folder / "site" / "llama_runtime" / "lib" / "libllama.dylib").is_file()
