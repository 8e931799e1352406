"""The real loader and core, with stand-in drivers and modules."""

import json
import os
import shutil
import time

import pytest

ALL = "cu11 cu12 cu13 vulkan"
LOAD = "import llama_runtime; print(llama_runtime.load().gpu)"
DOCTOR = ["-m", "llama_runtime", "doctor", "--json"]


@pytest.fixture
def opened(tmp_path):
    """How many processes have opened a driver since the last call."""

    def count():
        log = tmp_path / "opened"
        processes = set(log.read_text().split()) if log.exists() else set()
        log.unlink(missing_ok=True)
        return len(processes)

    return count


@pytest.mark.parametrize(
    ("cuda", "driver", "variant"),
    [
        ("9.0:H100", 13000, "cu13"),
        ("9.0:H100", 12020, "cu12"),
        ("8.6:A10", 11040, "cu11"),
        ("8.9:RTX 4090,6.1:P40", 13000, "cu12"),
    ],
)
def test_the_newest_variant_that_serves_every_card(chosen, cuda, driver, variant):
    names = [card.partition(":")[2] for card in cuda.split(",")]
    assert chosen(ALL, cuda, driver=driver) == (variant, names, "")


def test_only_the_cards_that_it_serves_are_used(chosen, machine):
    variant, devices, warning = chosen("cu13", "6.1:P40,8.9:RTX 4090")
    assert (variant, devices) == ("cu13", ["RTX 4090"])
    assert "P40 is not used: cu13 has no code for P40" in warning
    assert 'install "llama-runtime[cu12]"' in warning
    hidden = f"import os; {LOAD}; assert 'CUDA_VISIBLE_DEVICES' not in os.environ"
    assert machine(hidden, "cu13", "6.1:P40,8.9:RTX 4090").stdout == "cu13\n"


def test_a_model_answers_on_the_gpu_beside_a_cpu_without_avx(machine, answers):
    code = f"{answers}\nprint(llama_runtime.load().gpu)"
    done = machine(code, "cu12", "8.6:A10", LLAMA_RUNTIME_CPU="x64")
    assert done.stdout == "x64\ncu12\n"
    # On a busy machine the self-test is slow enough to announce itself.
    assert all("before its first use" in line for line in done.stderr.splitlines())


@pytest.mark.parametrize(
    ("cuda", "driver", "words"),
    [
        (
            "error 34",
            13000,
            "is a toolkit's stub, not a driver. Take its folder off LD_LIBRARY_PATH",
        ),
        ("error 803", 13000, "Reboot after a driver update"),
        ("error 999", 13000, "does not start (error 999)"),
        ("crash", 13000, "libcuda.so.1 crashed: Segmentation fault"),
        (
            "8.6:A10",
            11040,
            "`llama-runtime install cu11 --from SITE`, or install NVIDIA driver 525",
        ),
        ("3.7:K80", 11040, "cu12 has no code for K80 (compute capability 3.7)"),
        ("8.6:wrong", 13000, "cu12 failed its self-test on wrong: it gave wrong logits for f32"),
        ("8.6:dying", 13000, "on dying: it crashed: Aborted (CUDA error: no kernel image)"),
        ("8.6:idle", 13000, "it left the products of f32 to the CPU"),
    ],
)
def test_an_unused_gpu_is_never_silent(chosen, machine, cuda, driver, words):
    variant, devices, warning = chosen("cu12", cuda, driver=driver)
    assert (variant, devices) == (None, [])
    assert words in warning
    strict = machine(LOAD, "cu12", cuda, driver=driver, LLAMA_RUNTIME_GPU="require", check=False)
    assert words in strict.stderr.partition("LoadError: LLAMA_RUNTIME_GPU is require")[2]
    assert chosen("cu12", cuda, driver=driver, LLAMA_RUNTIME_GPU="none") == (None, [], "")


def test_a_driver_that_hangs_is_given_up(chosen):
    start = time.monotonic()
    variant, _, warning = chosen("cu12", "hang", LLAMA_RUNTIME_GPU_TIMEOUT="1")
    assert variant is None
    assert "libcuda.so.1 hung: no answer within 1 s" in warning
    assert time.monotonic() - start < 18


def test_a_machine_without_a_card_hears_nothing(chosen, machine):
    assert chosen(ALL) == (None, [], "")
    error = machine(LOAD, ALL, LLAMA_RUNTIME_GPU="require", check=False).stderr
    assert "the NVIDIA driver finds no card" in error


def test_a_card_that_no_driver_lists(chosen, tmp_path):
    (tmp_path / "dev").mkdir()
    (tmp_path / "dev" / "nvidiactl").touch()
    assert "has an NVIDIA GPU, which is not used: the NVIDIA driver finds" in chosen("cu12")[2]
    assert chosen("cu12", CUDA_VISIBLE_DEVICES="") == (None, [], "")
    assert "has an NVIDIA GPU, which is not used" in chosen("vulkan", "", "1:8086:Iris")[2]


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize(("release", "extra"), [("470.57.02", "cu11"), ("535.54.03", "cu12")])
def test_advice_from_file_names_alone(chosen, tmp_path, release, extra):
    def warning(**settings):
        return chosen(LD_LIBRARY_PATH="", **settings)[2]

    # A container sees the host's cards in /sys.
    write(tmp_path / "sys/class/drm/renderD128/device/vendor", "0x1002\n")
    assert warning() == ""
    write(tmp_path / "dev/dri/renderD128")
    assert "llama-runtime[vulkan]" in warning()
    write(tmp_path / "dev/nvidiactl")
    version = f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {release}"
    write(tmp_path / "proc/driver/nvidia/version", version)
    assert f"llama-runtime[{extra}]" in warning()
    assert "llama-runtime[vulkan]" in warning(CUDA_VISIBLE_DEVICES="-1")


def test_a_card_on_a_platform_with_no_gpu_variant_gets_one_warning(chosen, tree, tmp_path):
    core = tree / "components" / "core.json"
    core.write_text(json.dumps(json.loads(core.read_bytes()) | {"gpu_offers": []}))
    assert chosen(LD_LIBRARY_PATH="") == (None, [], "")
    write(tmp_path / "dev/nvidiactl")
    assert "this release has no GPU variant for it" in chosen(LD_LIBRARY_PATH="")[2]


def test_without_a_gpu_wheel_no_driver_is_opened(chosen, machine, opened):
    variant, _, warning = chosen("", "8.6:A10")
    assert (variant, opened()) == (None, 0)
    assert 'Install "llama-runtime[cu12]"' in warning
    light = f"import sys; {LOAD}; assert 'subprocess' not in sys.modules"
    assert machine(light, LD_LIBRARY_PATH="").stderr == ""
    report = json.loads(machine(DOCTOR, "", "8.6:A10").stdout)
    assert 'install "llama-runtime[cu13]"' in report["advice"]


def test_a_faulty_card_is_left_out_and_the_others_are_used(chosen):
    variant, devices, warning = chosen("cu12 cu13", "8.6:wrong,8.9:RTX 4090")
    assert (variant, devices) == ("cu13", ["RTX 4090"])
    assert "wrong is not used: cu13 failed its self-test" in warning


def test_a_verdict_lasts_until_driver_card_or_module_changes(chosen, opened, tree, machine):
    def tests(cuda="8.6:A10", **settings):
        assert chosen("cu12", cuda, **settings)[0] == "cu12"
        # The other two are the one that lists the cards and the user's process.
        return opened() - 2

    assert [tests(), tests()] == [1, 0]
    assert [tests(driver=13010), tests("8.6:A40"), tests(GGML_CUDA_PDL="0"), tests()] == [
        1,
        1,
        1,
        0,
    ]
    with (tree / "lib" / "libggml-cuda-cu12.so").open("ab") as module:
        module.write(b"\0")
    assert [tests(), tests()] == [1, 0]
    assert "cu12 on A10 passed" in machine([*DOCTOR[:2], "selftest"], "", "8.6:A10").stdout
    assert machine([*DOCTOR[:2], "selftest"], "", "8.6:wrong", check=False).returncode == 1


@pytest.mark.parametrize(("card", "remembered"), [("wrong", True), ("full", False)])
def test_a_failure_is_remembered_unless_memory_was_short(chosen, opened, card, remembered):
    assert chosen("cu12", f"8.6:{card}")[0] is None
    first = opened()
    assert chosen("cu12", f"8.6:{card}")[0] is None
    assert opened() == first - remembered


def test_a_damaged_module_gives_way_to_the_next(chosen, tree):
    chosen(ALL)
    os.truncate(tree / "lib" / "libggml-cuda-cu13.so", 5000)
    (tree / "lib" / "libggml-cuda-cu12.so").unlink()
    variant, _, warning = chosen(ALL, "8.6:A10")
    assert variant == "cu11"
    assert "cu11 is used, because cu13 " in warning
    assert "because cu12 did not load" in warning


@pytest.mark.parametrize(
    ("cuda", "vulkan", "variant", "devices", "words"),
    [
        ("", "2:1002:Radeon", "vulkan", ["Radeon"], ""),
        ("", "4:10005:llvmpipe,1:8086:Iris,2:1002:Radeon,2:1002:Radeon", "vulkan", ["Radeon"], ""),
        ("", "2:1002:Radeon,2:1002:Radeon(RADV)", "vulkan", ["Radeon(RADV)"], ""),
        ("", "1:8086:Iris", "vulkan", ["Iris"], ""),
        ("", "1:8086:Iris,2:1002:wrong", "vulkan", ["Iris"], "wrong is not used"),
        ("", "4:10005:llvmpipe", None, [], ""),
        ("", "2:1002:old Radeon", None, [], "no driver for Vulkan 1.2"),
        ("", "crash", None, [], "libvulkan.so.1 crashed"),
        ("8.6:A10", "1:8086:Iris,2:10de:A10", "cu12", ["A10"], ""),
        ("8.6:A10", "2:1002:Radeon", "cu12", ["A10"], "Set LLAMA_RUNTIME_GPU=vulkan"),
        ("3.7:K80", "2:10de:K80", "vulkan", ["K80"], "vulkan is used, because cu12 has no code"),
        ("crash", "2:10de:A10", "vulkan", ["A10"], "CUDA is not used"),
    ],
)
def test_vulkan_comes_after_cuda(chosen, cuda, vulkan, variant, devices, words):
    found = chosen("cu12 vulkan", cuda, vulkan)
    assert found[:2] == (variant, devices)
    assert words in found[2] if words else found[2] == ""


def test_what_the_user_hides_or_names_holds_for_vulkan(chosen):
    cards = "8.6:A10", "2:10de:A10,1:8086:Iris"
    assert chosen("vulkan", *cards, CUDA_VISIBLE_DEVICES="") == ("vulkan", ["Iris"], "")
    assert chosen("vulkan", *cards, GGML_VK_VISIBLE_DEVICES="1,0")[1] == ["Iris", "A10"]
    assert "names device 7" in chosen("vulkan", "", cards[1], GGML_VK_VISIBLE_DEVICES="7")[2]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (
            {"LLAMA_RUNTIME_GPU": "cu13"},
            "cu13 needs NVIDIA driver 580 or later (CUDA 13.0) for A10",
        ),
        ({"LLAMA_RUNTIME_GPU": "cu11"}, 'has cu12, cu13. Install "llama-runtime[cu11]"'),
        ({"LLAMA_RUNTIME_GPU": "yes"}, "It may also be none or require"),
        ({"LLAMA_RUNTIME_GPU_TIMEOUT": "soon"}, "must be a number of seconds"),
    ],
)
def test_a_setting_that_cannot_be_met(machine, settings, words):
    done = machine(LOAD, "cu12 cu13", "8.6:A10", driver=12020, check=False, **settings)
    assert words in done.stderr.partition("LoadError: ")[2]


def test_forcing_an_older_variant(chosen):
    assert chosen(ALL, "8.6:A10", LLAMA_RUNTIME_GPU=" CU11 ") == ("cu11", ["A10"], "")
    assert "wrong is not used" in chosen(ALL, "8.6:A10,8.6:wrong", LLAMA_RUNTIME_GPU="cu11")[2]


def test_nvidias_libraries_come_from_wheels_or_a_toolkit(chosen, machine, nvidia, tree, tmp_path):
    toolkit = tmp_path / "CUDA [12] é"
    (toolkit / "lib64").mkdir(parents=True)
    for path in nvidia.glob("**/*.so.12"):
        shutil.copy(path, toolkit / "lib64")
    used = """
        print(*{line.split(maxsplit=5)[5].rpartition("/lib")[0].rpartition("/")[0]
                for line in open("/proc/self/maps") if "libcublas" in line})
    """.strip()

    def folder(before="", **settings):
        return machine(f"{before}{LOAD}\n{used}", "cu12", "8.6:A10", **settings).stdout

    assert folder(CUDA_HOME=toolkit) == f"cu12\n{nvidia}/nvidia/cublas\n"
    assert folder(CUDA_HOME=toolkit, PYTHONPATH=tree.parent) == f"cu12\n{toolkit}\n"
    # As PyTorch does: its own copy, in the global scope.
    first = f"import ctypes; ctypes.CDLL('{toolkit}/lib64/libcublasLt.so.12', ctypes.RTLD_GLOBAL)\n"
    assert folder(first) == f"cu12\n{toolkit}\n"
    # A PyTorch that has its own copies would open them later, whatever is open by then.
    shutil.copytree(toolkit / "lib64", tmp_path / "site" / "torch" / "lib")
    paths = f"{tree.parent}:{nvidia}:{tmp_path}/site"
    assert folder(PYTHONPATH=paths) == f"cu12\n{tmp_path}/site/torch\n"
    descriptor = tree / "components" / "gpu-cu12.json"
    descriptor.write_text(descriptor.read_text().replace("libcublas.so.12", "libcublas.so.99"))
    warning = chosen("cu12", "8.6:A10")[2]
    assert "needs libcublas.so.99" in warning
    assert 'or get them with "llama-runtime[cu12]" from its site' in warning
    assert "cu13" not in warning


def test_explain_replays_a_report(machine, ship, tmp_path):
    cards = "6.1:P40,8.9:RTX 4090,8.6:wrong", "1:8086:Iris"
    text = machine(DOCTOR, "cu13 vulkan", *cards).stdout
    (tmp_path / "report.json").write_text(text)
    report = json.loads(text)
    replay = json.loads(ship("explain", "--report", tmp_path / "report.json", "--json")[1])
    assert (report["gpu"], report["gpu_devices"]) == ("cu13", ["RTX 4090"])
    for key in ("cpu", "gpu", "gpu_devices", "rejected", "advice"):
        assert replay[key] == report[key]
    assert "P40, compute capability 6.1" in machine(DOCTOR[:-1], "", *cards).stdout
