import re
from html.parser import HTMLParser
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from llamaship.artifacts.evidence import Record, Result, Subject
from llamaship.artifacts.status import Expected, judge
from llamaship.cli.results import show_failures
from llamaship.report.files import junit, markdown
from llamaship.report.page import render_page
from llamaship.report.summary import Summary

SUBJECT = Subject(check="smoke", variant="avx2", core="c", module="m", rules="r")
GOOD = Result(group="types", case="llama-q4_K/a", metric="error", error=1e-4, threshold=1e-3)
WRONG = GOOD.model_copy(update={"error": 1.0, "problem": "error 1", "batch": 9})


def record(*results, machine="native", subject=SUBJECT):
    return Record(subject=subject, machine=machine, cpu="Haswell", seconds=1, results=results)


def verdict(variant, records, not_run):
    return judge(records, Expected(SUBJECT.model_copy(update={"variant": variant})), not_run)


def summary(*verdicts):
    return Summary("llama-runtime", "1", "linux-x86_64", "f" * 40, verdicts, {"a.whl": 5})


def test_what_did_not_run_is_not_shown_as_passed():
    report = summary(verdict("avx2", [record(GOOD)], {}), verdict("amx", [], {"native": "no AMX"}))
    suites = ElementTree.fromstring(junit(report))
    assert (suites.get("tests"), suites.get("skipped")) == ("2", "1")
    assert "| amx | unverified | no AMX |" in markdown(report)
    assert 'class="unverified" title="no AMX">not run' in render_page(report)


def test_a_failure_comes_with_the_command_that_repeats_it(capsys):
    show_failures(summary(verdict("avx2", [record(WRONG, machine="qemu")], {})))
    assert capsys.readouterr().err == (
        "FAILED avx2: on qemu Haswell, llama-q4_K/a, batch 9: error 1\n"
        "  repeat: llamaship smoke --variant avx2 --case llama-q4_K/a --on qemu\n"
    )


def structure(page):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, [a for a, _ in attributes]))
    parser.feed(page)
    return tags


def saying(text):
    result = Result(group="real model", case="real/answer", problem=f"bad {text}", text=text)
    return summary(verdict("avx2", [record(result, WRONG)], {"qemu": text}))


pieces = ["<script>", "</td>", '" onload="', "]]>", "\0", "\x1b[2J", "\n# ", "|", "[a](b)", "&lt;"]


@given(st.lists(st.sampled_from(pieces) | st.text(max_size=3), min_size=1, max_size=4).map("".join))
def test_a_models_text_stays_text(text):
    report, plain = saying(text), saying("plain")
    assert structure(render_page(report)) == structure(render_page(plain))
    assert len(ElementTree.fromstring(junit(report)).findall(".//failure")) == 2
    for mark in "\n|<[\0":
        assert markdown(report).count(mark) == markdown(plain).count(mark)


def test_a_failed_mark_leads_to_the_command_that_repeats_it():
    good = Result(group="architectures", case="arch-gemma3-dense", error=0, threshold=1e-4)
    wrong = good.model_copy(update={"error": 1.0, "problem": "error 1"})
    lacking = Result(group="architectures", case="arch-t5", skipped="has no model: none is written")
    other = SUBJECT.model_copy(update={"variant": "avx"})
    page = render_page(
        summary(
            verdict("avx", [record(good, lacking, subject=other)], {}),
            verdict("avx2", [record(wrong, lacking)], {}),
            verdict("amx", [], {}),
        )
    )
    row = re.search(r"<span>gemma3-dense</span>(.*)</div>", page)[1]
    assert re.findall(r'class="(\w+)"', row) == ["passed", "failed", "unverified"]
    (target,) = re.findall(r'href="#(.*?)"', row)
    assert re.search(f'<li id="{target}">.*--variant avx2 --case arch-gemma3-dense --on', page)
    assert "no case, since none is written: t5." in page
