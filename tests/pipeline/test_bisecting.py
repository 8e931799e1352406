"""`llamaship bisect`, on a local repository of the pinned tree with a planted commit."""

import math
import re
import shutil
import subprocess

import gguf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from llamaship.pipeline.bisecting import search
from llamaship.smoke.cases.real_model import convert
from proof.faults import BY_NAME


@given(st.data())
def test_the_search_ends_with_the_first_bad_commit_among_the_fewest(data):
    count = data.draw(st.integers(2, 200))
    first_bad = data.draw(st.integers(1, count - 1))
    broken = data.draw(st.sets(st.integers(1, count), max_size=8)) - {count - 1}
    asked = []

    def ask(index):
        asked.append(index)
        return "skip" if index in broken else "bad" if index >= first_bad else "good"

    found = search(count, ask)
    assert first_bad in found
    assert set(found[:-1]) <= broken
    assert len(asked) == len(set(asked)) <= math.ceil(math.log2(count)) + 2 * len(broken)


@pytest.fixture
def git(tmp_path, local_git):
    (tmp_path / "fork").mkdir()

    def run(*arguments):
        subprocess.run(["git", *arguments], cwd=tmp_path / "fork", check=True)

    run("init", "-q", "-b", "main")
    return run


@pytest.mark.parametrize(
    ("good", "bad", "words"),
    [
        ("two", "one", "two does not come before one"),
        ("one", "one", "one does not come before one"),
        ("one", "three", "has no commit, tag or branch three"),
        ("one", "two..main", "is not a commit"),
    ],
)
def test_ends_that_make_no_range(folder, ship, git, tmp_path, good, bad, words):
    for name in ("one", "two"):
        git("commit", "-qm", name, "--allow-empty")
        git("tag", name)
    status, _, errors = ship("bisect", good, bad, "--variant", "avx2", "--git", tmp_path / "fork")
    assert (status, words in errors) == (2, True)


@pytest.mark.long
def test_it_finds_a_planted_commit_and_resumes(folder, ship, git, pipeline, project, tmp_path):
    fork = shutil.copytree(pipeline.builder.source(), tmp_path / "fork", dirs_exist_ok=True)
    fault = BY_NAME["q4_0-batched"]
    good = (fork / fault.file).read_text()
    at = good.index(fault.old, good.index(fault.after))
    bad = good[:at] + "-2, 100" + good[at + len(fault.old) :]
    texts = {
        "Start": good,
        "Harmless": good + "\n",
        "Unfinished": good + "#error unfinished\n",
        "Finished": good + "\n\n",
        "Planted": bad,
        "End": bad + "\n",
    }
    for title, text in texts.items():
        (fork / fault.file).write_text(text)
        git("add", "--force", ".")
        git("commit", "-qm", title)
        git("tag", title)

    def bisect(*test):
        return ship("bisect", "Start", "End", "--variant", "avx2", "--git", fork, *test)

    cases = "--case", "llama-q4_0/*"
    status, output, errors = bisect(*cases)
    assert status == 0
    assert "Unfinished does not build" in errors
    assert re.search(r"The first bad commit is \w{9} Planted\nllama-q4_0/", output)
    _, again, errors = bisect(*cases)
    assert again.endswith(output[output.index("The first") :])
    assert "good: " not in again + errors

    convert(project.model, tmp_path / "mine.gguf", gguf.GGMLQuantizationType.Q4_0)
    _, output, _ = bisect("--model", tmp_path / "mine.gguf")
    assert re.search(r"is \w{9} Planted\nmine.gguf is off by", output)
