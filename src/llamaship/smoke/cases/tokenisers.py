"""Upstream's sample texts for each kind of tokeniser, and the tokens that it expects."""

import os
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from llamaship.artifacts.archives import write_zip
from llamaship.artifacts.evidence import Result
from llamaship.builder.builder import Builder
from llamaship.loader._load.steps import step
from llamaship.smoke.cases.case import Case, same_replies, short_digest

_PREFIX = "ggml-vocab-"
_SEPARATOR = b"\n__ggml_vocab_test__\n"


def pack_samples(builder: Builder) -> Path:
    """A zip of each vocabulary that has samples. It is empty if the pinned tree has none."""

    def make(entry: Path) -> None:
        answers = sorted(builder.source().glob(f"models/{_PREFIX}*.gguf.out"))
        sets = [(file.with_suffix(""), file.with_suffix(".inp"), file) for file in answers]
        files = [file for three in sets if all(map(Path.exists, three)) for file in three]
        members = {file.name.removeprefix(_PREFIX): file.read_bytes() for file in files}
        write_zip(entry / "samples.zip", members, level=1)

    key = builder.project.source.built_tree[:16]
    return builder.cache.entry("tokenisers", key, make) / "samples.zip"


def tokeniser_cases(samples: Path, folder: Path) -> Iterator[Case]:
    with zipfile.ZipFile(samples) as archive:
        for name in archive.namelist():
            if name.endswith(".gguf"):
                texts = archive.read(f"{name}.inp").removesuffix(_SEPARATOR).split(_SEPARATOR)
                expected = archive.read(f"{name}.out").decode().splitlines()
                yield _case(samples, folder / name, texts, expected)


def _case(samples: Path, file: Path, texts: Sequence[bytes], expected: Sequence[str]) -> Case:
    def unpack(_: Path) -> None:
        with zipfile.ZipFile(samples) as archive:
            archive.extract(file.name, file.parent)

    def judge(case: Case, replies: Sequence[bytes]) -> Iterator[Result]:
        lines = replies[0].decode().splitlines()
        if not len(lines) == len(expected) == len(texts):
            counts = f"{len(lines)} replies and {len(expected)} expected ones"
            yield case.result(problem=f"there are {counts} for {len(texts)} samples")
            return
        rows = zip(texts, lines, expected, strict=True)
        problems = (
            f"{text.decode(errors='replace')[:60]!r} is split into{found[:100]}, not{wanted[:100]}"
            for text, found, wanted in rows
            if found.split() != wanted.split()
        )
        yield case.result(problem=next(problems, None), reference="upstream's samples")

    data = b"".join(part + b"\0" for part in (os.fsencode(file), *texts))
    return Case(
        group="tokenisers",
        name=f"tokeniser-{file.stem}",
        steps=[step("samples", data)],
        judge=judge,
        computes=False,
        basis=short_digest(expected),
        files={file: unpack},
        versus=same_replies,
    )
