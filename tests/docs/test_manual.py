"""Each link in the manual leads somewhere, and each command is one that the programs accept."""

import argparse
import itertools
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from llamaship.cli.main import make_parser
from llamaship.loader._cli.arguments import parse as parse_loader

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))

BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")
# What may stand before a program's name: a folder, variables, or uvx with its options.
COMMAND = re.compile(r"(?:\S*/|(?:\w+=\S+ )+|uvx .*\" )?(llamaship|llama-runtime|nox)( .*)?")
# Placeholders for values that the parsers look at.
SAMPLES = {"N": "1", "N/M": "1/2", "FACTOR": "2", "MACHINE": "native"}


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Yields the file and the anchor of each relative link."""
    for target in re.findall(r'(?:\]\(|<img src=")([^)"]+)', prose(page)):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def lines_in_blocks(page):
    for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        for line in text.splitlines():
            if language == "sh" or (language == "console" and line.startswith("$ ")):
                yield line.removeprefix("$ ")


def spans_in_prose(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def commands(lines):
    """Yields (program, arguments). A synopsis gives each choice, with all that is optional."""
    for line in lines:
        for part in line.split("&&"):
            if match := COMMAND.fullmatch(part.strip()):
                rest = re.sub(r"[][]|\.\.\.| > .*", "", match[2] or "")
                words = shlex.split(rest.replace("\\|", "|"), comments=True)
                choices = [SAMPLES.get(word, word).split("|") for word in words]
                for arguments in itertools.product(*choices):
                    yield match[1], list(arguments)


@pytest.fixture(scope="module")
def sessions():
    listing = [sys.executable, "-m", "nox", "--script-mode", "none", "--list", "--json"]
    return json.loads(subprocess.check_output([*listing, "-k", "not nothing"], cwd=ROOT))


@pytest.fixture
def accepts(sessions):
    def parse_nox(arguments):
        split = arguments.index("--") if "--" in arguments else len(arguments)
        parser = argparse.ArgumentParser("nox")
        parser.add_argument("-s", nargs="+", choices=[session["session"] for session in sessions])
        parser.add_argument("-t", choices={tag for session in sessions for tag in session["tags"]})
        parser.parse_args(arguments[:split])
        options = arguments[split + 1 :]
        command = "build" if "--share" in options else "release"
        parse_llamaship([command, "--variant", "avx2", *options])

    def parse_llamaship(arguments):
        make_parser(arguments[:1]).parse_args(arguments)

    parsers = {"llamaship": parse_llamaship, "llama-runtime": parse_loader, "nox": parse_nox}

    def run(program, arguments):
        try:
            parsers[program](arguments)
        except SystemExit as stop:
            return not stop.code
        return True

    return run


@pytest.fixture
def nothing_required(monkeypatch):
    """A sentence may name a command or a flag without the other arguments that it needs."""
    parse = argparse.ArgumentParser.parse_known_args

    def lenient(parser, *arguments, **options):
        for item in (*parser._actions, *parser._mutually_exclusive_groups):
            item.required = False
        return parse(parser, *arguments, **options)

    monkeypatch.setattr(argparse.ArgumentParser, "parse_known_args", lenient)


@each_page
def test_each_link_resolves(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_index_lists_each_page():
    index = ROOT / "docs" / "README.md"
    assert {file for file, _ in links(index)} == set(PAGES) - {index, ROOT / "README.md"}


@each_page
def test_each_command_in_a_block_parses(page, accepts):
    assert [found for found in commands(lines_in_blocks(page)) if not accepts(*found)] == []


@each_page
def test_each_command_in_the_text_parses(page, accepts, nothing_required):
    assert [found for found in commands(spans_in_prose(page)) if not accepts(*found)] == []


@pytest.mark.parametrize(
    "line",
    [
        "llamaship release [--no-such-flag]",
        "llamaship reference model\\|video",
        "A=b llamaship relaese",
        "venv/bin/llama-runtime doctor --yaml",
        "pip install nox && nox -s nothing",
        "nox -t nothing",
        "nox -- --no-such-flag",
    ],
)
def test_a_wrong_command_is_noticed(line, accepts, nothing_required):
    assert not all(accepts(*found) for found in commands([line]))
