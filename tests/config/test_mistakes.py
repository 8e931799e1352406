"""One run shows all of a file's mistakes, and none that only follows from another."""

import re
import time

# Each is at another place in the built-in matrix.
MISTAKES = [
    ("version: 0.1.0", "verison: 0.1.0", "did you mean 'version'?"),
    ("name: llama-runtime", "name: json", "already named json"),
    ("adds: windows", "adds: window", "there is no recipe 'window'"),
    ("toolchain: linux-aarch64", "toolchain: other", "toolchain-other.yaml"),
    ("without: [x64, amx]", "without: [x65, amx]", "there is no variant 'x65'"),
    ("    quick: true", "    quik: true", "quik: unknown key"),
    ("least_status: passed", "least_status: good", "variants[0].least_status: must be"),
    ("[f16c]", "[f16]", "'f16' is no CPU flag"),
    ("extends: armv8", "extends: armv7", "there is no variant 'armv7'"),
    ("compression: lz4", "compression: zstd", "nvcc 11.8 cannot write zstd"),
    ("[sm_50, sm_60", "[sm_30, sm_60", "sm_30 is outside"),
    ("variants: [cu13]", "variants: [cu14]", "there is no variant 'cu14'"),
]


def test_mistakes_of_every_kind_at_once(folder, edit, ship):
    for old, new, _ in MISTAKES:
        edit(old, new)
    status, _, errors = ship("list")
    assert (status, len(errors.splitlines())) == (2, len(MISTAKES)), errors
    text = (folder / "build_matrix.yaml").read_text().splitlines()
    for _, new, words in MISTAKES:
        (line,) = (line for line in errors.splitlines() if words in line)
        assert new in text[int(re.search(r"yaml:(\d+):", line)[1]) - 1]


def test_a_flood_of_mistakes_ends_early(edit, ship):
    flood = "".join(f"  - {{name: v{n}, extends: w{n}}}\n" for n in range(2000))
    edit("  - name: armv8", f"{flood}  - name: armv8")
    start = time.process_time()
    status, _, errors = ship("list")
    assert time.process_time() - start < 10
    assert (status, errors.splitlines()[50:]) == (2, ["build_matrix.yaml: has more mistakes"])
