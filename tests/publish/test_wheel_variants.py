"""uv picks the variant wheel that the loader would pick."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from llamaship.artifacts.archives import write_wheel
from support.installers import Installer, runtime, write_public_index
from support.placeholders import write_placeholder_release

pytestmark = pytest.mark.installs
PROVIDER = "nvidia-variant-provider"
# The driver's CUDA version, the card's compute capability, and what NVIDIA's tables then allow.
MACHINES = {
    "H100, driver 580": ("13.0", "9.0", "cu13"),
    "RTX 3090, driver 535": ("12.2", "8.6", "cu12"),
    "GTX 1080, driver 580": ("13.0", "6.1", "cu12"),
    "T4, driver 470": ("11.4", "7.5", "cu11"),
    "K80, driver 470": ("11.4", "3.7", None),
    "no GPU": (None, None, None),
}
NVIDIA = [
    *((f"nvidia_{name}_cu11", "11.99") for name in ("cublas", "cuda_runtime")),
    *((f"nvidia_{name}_cu12", "12.99") for name in ("cublas", "cuda_runtime")),
    *((f"nvidia_{name}", "13.99") for name in ("cublas", "cuda_runtime")),
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    statuses = {"x64": "passed"} | dict.fromkeys(("cu11", "cu12", "cu13"), "unverified")
    return write_placeholder_release(tmp_path_factory.mktemp("cuda"), "0.1.0", statuses) / "site"


@pytest.fixture(scope="module", params=["stand-in", "real"])
def index(request, tmp_path_factory):
    folder = write_public_index(tmp_path_factory.mktemp("public"), NVIDIA)
    (folder / PROVIDER).mkdir()
    if request.param == "stand-in":
        code = (Path(__file__).parents[1] / "support/stand_ins/nvidia_provider.py").read_bytes()
        files = {
            "nvidia_variant_provider/__init__.py": b"",
            "nvidia_variant_provider/plugin.py": code,
        }
        metadata = f"Metadata-Version: 2.1\nName: {PROVIDER}\nVersion: 1\n".encode()
        wheel = folder / PROVIDER / "nvidia_variant_provider-1-py3-none-any.whl"
        write_wheel(wheel, files, {"METADATA": metadata})
        return folder
    download = [sys.executable, "-m", "pip", "download", "--only-binary=:all:", "-d", folder]
    if subprocess.run(
        [*download, f"{PROVIDER}>=0.0.1"], capture_output=True, check=False
    ).returncode:
        pytest.skip(f"the package index has only a placeholder of {PROVIDER}")
    for wheel in folder.glob("*.whl"):
        (page := folder / wheel.name.partition("-")[0].replace("_", "-")).mkdir(exist_ok=True)
        wheel.rename(page / wheel.name)
    return folder


@pytest.mark.parametrize("machine", MACHINES)
def test_uv_and_the_loader_agree(site, index, serve, explain, monkeypatch, tmp_path, machine):
    driver, capability, expected = MACHINES[machine]
    host = {"os": "linux", "arch": "x86_64", "cpu_flags": ["sse2"]}
    if driver:
        monkeypatch.setenv("NV_VARIANT_PROVIDER_FORCE_CUDA_DRIVER_VERSION", driver)
        monkeypatch.setenv("NV_VARIANT_PROVIDER_FORCE_SM_ARCH", capability)
        host |= {
            "cuda_driver": driver,
            "gpus": [{"vendor": "nvidia", "compute_capability": capability}],
        }
    assert explain(host)["gpu"] == expected
    for name in ("llama-runtime", "llama-cpp-python"):
        uv = Installer("uv", tmp_path / name)
        preview = "--preview-features", "wheel-variants", "--index", f"{serve(site)}/simple/"
        uv.install(serve(index), *preview, name)
        ours = {n: v for n, v in uv.versions.items() if n.startswith("llama_runtime")}
        assert ours == runtime("0.1.0") | (
            {f"llama_runtime_{expected}": "0.1.0"} if expected else {}
        )


@pytest.mark.parametrize("client", ["pip", "uv"])
def test_an_installer_that_knows_no_variants_takes_the_plain_wheel(site, serve, tmp_path, client):
    installer = Installer(client, tmp_path / "venv")
    installer.install(f"{serve(site)}/simple/", "llama-runtime")
    assert installer.versions == {"llama_runtime": "0.1.0"}


def test_a_label_stands_for_the_same_cards_on_every_platform(tmp_path):
    platforms = {
        "linux-x86_64": {"x64": "passed", "cu13": "unverified"},
        "linux-aarch64": {"armv8": "emulated", "cu13": "unverified"},
    }
    dist = write_placeholder_release(tmp_path, platforms=platforms)
    labels = json.loads(next(dist.glob("variants/llama_runtime-*.json")).read_bytes())["variants"]
    serves_spark = [name for name in labels if "121_real" in json.dumps(labels[name])]
    assert (serves_spark, "75_real" in labels["cu13"]["nvidia"]["sm_arch"]) == (
        ["cu13_linarm64"],
        True,
    )
    assert any(dist.glob("variants/*aarch64-cu13_linarm64.whl"))
