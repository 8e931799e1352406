import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llamaship.artifacts.descriptors import gpu_candidate
from llamaship.evaluator.advice import advice
from llamaship.evaluator.cuda import least_driver
from llamaship.evaluator.gpu import choose_gpu

HOSTS = json.loads((Path(__file__).parents[2] / "data" / "hosts.json").read_bytes())["hosts"]
LINUX = {"os": "linux", "arch": "x86_64", "libc": "glibc 2.36", "cpu_flags": ["sse2"]}
CAPABILITIES = [
    "3.7",
    "5.2",
    "6.0",
    "6.1",
    "7.0",
    "7.5",
    "8.0",
    "8.6",
    "8.9",
    "9.0",
    "10.0",
    "10.3",
    "12.0",
    "13.0",
]
DRIVERS = ["10.2", "11.0", "11.4", "11.8", "12.0", "12.2", "12.4", "12.9", "13.0", "13.3"]


def nvidia(driver, *capabilities, **more):
    cards = [
        {"vendor": "nvidia", "name": f"card {n} ({value})", "compute_capability": value, **more}
        for n, value in enumerate(capabilities)
    ]
    return LINUX | {"cuda_driver": driver, "gpus": cards}


@pytest.fixture(scope="module")
def offered(project):
    platform = project.local_platform()
    return [gpu_candidate(project, platform, v) for v in project.gpu_variants_of(platform)]


@pytest.mark.parametrize("host", HOSTS, ids=lambda host: host["name"])
def test_each_recorded_machine(explain, host):
    answer, expected = explain(host), host["expect"]
    assert answer["gpu"] in expected["gpu"]
    assert bool(answer["advice"]) == bool(
        (host["gpus"] and not answer["gpu"]) or "advice" in expected
    )
    assert expected.get("advice", "") in (answer["advice"] or "")


@pytest.mark.parametrize(
    ("name", "driver", "capabilities"),
    [
        ("cu11", "11.0", "5.0 5.2 6.0 6.1 7.0 7.5 8.0 8.6 8.9 9.0"),
        ("cu12", "12.0", "5.0 5.2 6.0 6.1 7.0 7.5 8.0 8.6 8.9 9.0 10.0 10.3 12.0"),
        ("cu13", "13.0", "7.5 8.0 8.6 8.9 9.0 10.0 10.3 12.0"),
    ],
)
def test_common_cards_work_on_the_oldest_driver(offered, name, driver, capabilities):
    choice = choose_gpu(nvidia(driver, *capabilities.split()), offered, name)
    assert len(choice.cards) == len(capabilities.split())


@pytest.mark.parametrize(
    ("native", "ptx", "compression", "card", "least"),
    [
        (["80"], [], "lz4", "8.6", (12, 0)),
        (["86"], [], "lz4", "8.0", None),
        (["86"], [], "lz4", "9.0", None),
        (["80"], [], "zstd", "8.6", (12, 4)),
        ([], ["80"], "none", "9.0", (12, 9)),
        ([], ["90"], "none", "8.9", None),
        (["120a"], [], "lz4", "12.0", (12, 0)),
        (["120a"], ["120a"], "lz4", "12.1", None),
    ],
)
def test_nvidias_rules(native, ptx, compression, card, least):
    code = {"toolkit": "12.9", "native": native, "ptx": ptx, "compression": compression}
    assert least_driver(code, {"compute_capability": card}) == least


@pytest.mark.parametrize(
    ("card", "least"), [("10.0", (12, 9)), ("12.0", (12, 0)), ("12.1", None), ("13.0", None)]
)
def test_ptx_serves_no_card_past_a_later_architecture(card, least):
    """ggml_cuda_highest_compiled_arch would have the host launch 12.0's kernels, which it lacks."""
    code = {"toolkit": "12.9", "native": ["90", "120a"], "ptx": ["90"], "compression": "lz4"}
    assert least_driver(code, {"compute_capability": card}) == least


def test_if_none_serves_all_the_one_that_serves_most(offered):
    choice = choose_gpu(nvidia("13.0", "3.7", "6.1", "6.1", "12.0"), offered)
    assert (choice.gpu, choice.cards) == ("cu12", [1, 2, 3])
    assert choice.rejected["cu13"].startswith("serves fewer cards than cu12: it has no code for")


def test_a_variant_may_need_a_newer_libc(offered):
    choice = choose_gpu(nvidia("13.0", "9.0") | {"libc": "glibc 2.17"}, offered)
    assert choice.gpu == "cu12"
    assert choice.rejected["cu13"].startswith("needs glibc 2.27")


@given(
    st.sampled_from(DRIVERS),
    st.lists(st.sampled_from(CAPABILITIES), max_size=5),
    st.booleans(),
    st.sets(st.sampled_from(["vulkan", "cu11", "cu12", "cu13"])),
    st.randoms(use_true_random=False),
)
def test_the_choice_serves_most_and_is_never_silent(offered, driver, cards, vulkan, names, random):
    host = nvidia(driver, *cards, vulkan=vulkan)
    installed = [candidate for candidate in offered if candidate["name"] in names]
    alone = {c["name"]: choose_gpu(host, [c]).cards for c in installed}
    random.shuffle(installed)
    choice = choose_gpu(host, installed)
    cuda = {name: served for name, served in alone.items() if served and name != "vulkan"}
    if cuda:
        safest = "cu11" if driver == "12.0" else None
        assert choice.gpu == max(cuda, key=lambda name: (len(cuda[name]), name == safest, name))
    else:
        assert choice.gpu == ("vulkan" if alone.get("vulkan") else None)
    assert choice.cards == alone.get(choice.gpu, [])
    assert {name for name, served in alone.items() if not served} <= choice.rejected.keys()
    said = advice(host, installed, offered) or ""
    for index, card in enumerate(host["gpus"]):
        assert (f"{card['name']} is not used" in said) == (index not in choice.cards)


@given(st.sampled_from(DRIVERS), st.sampled_from(CAPABILITIES))
def test_an_extra_that_is_advised_alone_cures(offered, driver, capability):
    host = nvidia(driver, capability)
    said = advice(host, [], offered)
    if best := choose_gpu(host, offered).gpu:
        command = f"`llama-runtime install {best} --from SITE`"
        assert said.endswith(f'install "llama-runtime[{best}]" from its site, with {command}.')
    else:
        assert "install NVIDIA driver" in said or "No variant of this release serves it" in said


def test_driver_525_gets_cu11_where_it_is_installed(offered):
    """Later toolkits of CUDA 12 gave bad output there, in ollama 6556."""
    host = nvidia("12.0", "8.6")
    assert choose_gpu(host, offered).gpu == "cu11"
    assert choose_gpu(host, [one for one in offered if one["name"] != "cu11"]).gpu == "cu12"
    assert choose_gpu(nvidia("12.2", "8.6"), offered).gpu == "cu12"


def test_metal_needs_an_arm64_process(explain):
    mac = next(host for host in HOSTS if "M1" in host["name"])
    answer = explain(mac | {"arch": "x86_64", "cpu_flags": ["sse2"]})
    assert answer["gpu"] is None
    assert "Rosetta" in answer["rejected"]["metal"]
    assert "use an arm64 Python" in answer["advice"]


@pytest.mark.parametrize("capability", [8.6, "8.6", "sm_86", 86, " 8.6 "])
def test_a_card_as_people_type_it(explain, capability):
    host = nvidia(12.2, capability, vendor="NVIDIA")
    assert explain(host)["gpu"] == "cu12"


@pytest.mark.parametrize(
    ("host", "words"),
    [
        (nvidia("535.54", "8.6"), "the CUDA version that the driver supports"),
        (nvidia("12.2", "Ampere"), "compute_capability"),
        (nvidia("12.2", 12), "with its minor version"),
    ],
)
def test_a_card_that_is_ambiguous(folder, ship, host, words):
    (folder / "host.json").write_text(json.dumps(host))
    status, _, errors = ship("explain", "--host", "host.json")
    assert status == 2
    assert words in errors
