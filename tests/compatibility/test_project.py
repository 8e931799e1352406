"""What the command line makes of the released matrix, and of a released doctor's report."""

import json

import pytest


@pytest.fixture
def explain(released, ship):
    def run(option, content):
        (released / "input.json").write_text(json.dumps(content))
        status, output, errors = ship("explain", option, released / "input.json", "--json")
        assert status == 0, errors
        return json.loads(output)

    return run


@pytest.fixture
def report(released):
    return json.loads((released / "doctor.json").read_bytes())


def test_the_matrix_lists_what_it_did(released, ship):
    expected = json.loads((released / "list.json").read_bytes())
    rows = json.loads(ship("list", "--json")[1])
    found = [{key: row[key] for key in old} for row, old in zip(rows, expected, strict=True)]
    assert found == expected


def test_the_matrix_names_a_runner(released, ship):
    jobs = json.loads(ship("plan")[1])
    assert {job["id"]: job["runner"] for job in jobs["smoke"]}["linux-x86_64"] == "big-x64"


def test_the_matrix_has_a_known_fault(released, explain, report):
    rows = json.loads((released / "list.json").read_bytes())
    needs = next(row["needs"] for row in rows if row["variant"] == "amx")
    host = report["host"] | {"cpu_flags": [*needs, "avx512_fp16"]}
    assert "a stand-in for a fault" in explain("--host", host)["rejected"]["amx"]
    host["cpu_flags"].append("amx_bf16")
    assert explain("--host", host)["cpu"] == "amx"


def test_a_report_gives_the_choice_that_its_loader_made(explain, report):
    answer = explain("--report", report)
    assert (answer["cpu"], answer["gpu"]) == ("avx2-vnni", None)
    assert answer["rejected"] == report["rejected"]
    assert report["gpu_failures"]["cu12"]["*"] in answer["advice"]


def test_a_report_without_its_failures_gives_the_best(explain, report):
    answer = explain("--report", report | {"broken": {}, "gpu_failures": {}})
    assert (answer["cpu"], answer["gpu"]) == ("avx512", "cu12")
    assert answer["gpu_devices"] == ["A stand-in for a card"]


def test_a_reports_settings_and_error_count(explain, report):
    changes = {"forced": {"cpu": "x64", "gpu": "none"}, "gpu_failures": {}, "error": "it hung"}
    answer = explain("--report", report | changes)
    assert (answer["cpu"], answer["gpu"], answer["error"]) == ("x64", None, "it hung")


def test_a_reports_host_and_offers_count(explain, report):
    report["host"]["cpu_flags"].remove("avx_vnni")
    report["host"]["cuda_driver"] = "11.8"
    answer = explain("--report", report | {"gpu_failures": {}})
    assert (answer["cpu"], answer["gpu"]) == ("x64", None)
    assert "llama-runtime[cu11]" in answer["advice"]
