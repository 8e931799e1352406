"""Boot real Bochs guests. Each boot takes several seconds."""

from __future__ import annotations

import random
import signal
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from llamaship.smoke.testbeds import bochs

pytestmark = pytest.mark.bochs

SKYLAKE = "corei7_skylake_x"
MODELS = (SKYLAKE, "corei3_cnl", "corei7_icelake_u", "tigerlake")

SOURCE = r"""
#include <immintrin.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *count(void *step) {
    register __m512i sum __asm__("zmm20") = _mm512_setzero_si512();
    __m512i add = _mm512_set1_epi32((long)step);
    for (int i = 0; i < 1000000; i++)
        __asm__ volatile("vpaddd %1, %0, %0%{%2%}" : "+v"(sum) : "v"(add), "Yk"((__mmask16)~1));
    return (void *)(long)_mm512_reduce_add_epi32(sum);
}

int main(int argc, char **argv) {
    static char in[1 << 20];
    size_t size = fread(in, 1, sizeof in, stdin);
    if (!strcmp(argv[1], "hang")) for (;;);
    if (!strcmp(argv[1], "echo")) {
        for (int i = atoi(argv[2]); i > 0; i--) fwrite(in, 1, size, stdout);
        for (int i = 3; i < argc; i++) fprintf(stderr, "[%s]", argv[i]);
        return 132;
    }
    if (!strcmp(argv[1], "cat")) {
        for (int i = 2; i < argc; i++)
            fwrite(in, 1, fread(in, 1, sizeof in, fopen(argv[i], "rb")), stdout);
        return 0;
    }
    if (!strcmp(argv[1], "threads")) {
        pthread_t thread;
        void *other;
        pthread_create(&thread, NULL, count, (void *)3);
        void *own = count((void *)5);
        pthread_join(thread, &other);
        printf("%ld %ld", (long)other, (long)own);
        return 0;
    }
    if (!__builtin_cpu_supports("avx512bw")) return 1;
    for (int i = 1; i < argc; i++) {
        __m512i a = _mm512_loadu_si512(in), b = _mm512_loadu_si512(in + 64);
        __m512i c = _mm512_loadu_si512(in + 128);
        if (!strcmp(argv[i], "bw")) c = _mm512_maddubs_epi16(a, b);
        if (!strcmp(argv[i], "vbmi")) c = _mm512_permutexvar_epi8(a, b);
        if (!strcmp(argv[i], "vnni")) c = _mm512_dpbusd_epi32(c, a, b);
        fwrite(&c, 1, sizeof c, stdout);
    }
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("guest") / "it's a földer" / "probe"
    path.parent.mkdir()
    flags = ["-O1", "-pthread", "-mavx512bw", "-mavx512vbmi", "-mavx512vnni"]
    subprocess.run(["gcc", *flags, "-xc", "-", "-o", path], input=SOURCE.encode(), check=True)
    return path


@pytest.fixture(autouse=True)
def _leaves_nothing(
    tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch
) -> Iterator[None]:
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield
    assert not list(folder.iterdir())


def probe(
    program: Path, *arguments: str, model: str = SKYLAKE, stdin: bytes = b"", timeout: float = 180
) -> subprocess.CompletedProcess[bytes]:
    command = [str(program), *arguments]
    return bochs.run(model, command, folders=[program.parent], stdin=stdin, timeout=timeout)


@pytest.mark.parametrize(
    ("model", "extensions"),
    list(zip(MODELS, ("bw", "bw vbmi", "bw vbmi vnni", "bw vbmi vnni"), strict=True)),
)
def test_avx512_gives_right_values(program: Path, model: str, extensions: str) -> None:
    data = random.Random(1).randbytes(192)
    values = struct.unpack("<64B64b16i", data)
    a, b, c = values[:64], values[64:128], values[128:]
    products = [x * y for x, y in zip(a, b, strict=True)]
    pairs = (max(-32768, min(32767, sum(products[i : i + 2]))) for i in range(0, 64, 2))
    fours = ((c[i] + sum(products[4 * i : 4 * i + 4])) % 2**32 for i in range(16))
    expected = {
        "bw": struct.pack("<32h", *pairs),
        "vbmi": struct.pack("<64b", *(b[index % 64] for index in a)),
        "vnni": struct.pack("<16I", *fours),
    }
    done = probe(program, *extensions.split(), model=model, stdin=data)
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout == b"".join(expected[name] for name in extensions.split())


@pytest.mark.parametrize(
    ("model", "extension"), [(SKYLAKE, "vnni"), (SKYLAKE, "vbmi"), ("corei3_cnl", "vnni")]
)
def test_absent_extension_raises_sigill(program: Path, model: str, extension: str) -> None:
    done = probe(program, extension, model=model)
    assert (done.returncode, done.stdout, done.stderr) == (-signal.SIGILL, b"", b"")


@pytest.mark.parametrize("model", MODELS)
def test_registers_survive_thread_switches(program: Path, model: str) -> None:
    assert probe(program, "threads", model=model).stdout == b"45000000 75000000"


def test_streams_arguments_and_status_are_exact(program: Path) -> None:
    data = random.Random(2).randbytes(1_000_003)
    words = ["", "a  b", "'\"$HOME`id`\\", "{é}\n*", "-o"]
    done = probe(program, "echo", "21", *words, stdin=data)
    assert done.returncode == 128 + signal.SIGILL
    assert done.stderr.decode() == "".join(f"[{word}]" for word in words)
    assert done.stdout == data * 21


def test_links_and_several_folders(program: Path, tmp_path: Path) -> None:
    folder = tmp_path / "data"
    (folder / "deep").mkdir(parents=True)
    (folder / "deep" / "file").write_bytes(b"in")
    (tmp_path / "elsewhere").write_bytes(b"out")
    (folder / "inside").symlink_to("deep/file")
    (folder / "outside").symlink_to("../elsewhere")
    (folder / "loop").symlink_to(".")
    command = [str(program), "cat", str(folder / "loop" / "inside"), str(folder / "outside")]
    done = bochs.run(SKYLAKE, command, folders=[program.parent, folder], stdin=b"", timeout=180)
    assert done.stdout == b"inout"


def test_too_much_output_is_an_error(program: Path) -> None:
    with pytest.raises(RuntimeError, match="more than 32 MiB"):
        probe(program, "echo", "33", stdin=bytes(1 << 20))


def test_timeout(program: Path) -> None:
    with pytest.raises(subprocess.TimeoutExpired):
        probe(program, "hang", timeout=10)


def test_failed_boot_shows_the_console(program: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(bochs, "_INIT", "#!/.guest/busybox sh\nexit 1\n")
    with pytest.raises(RuntimeError, match="Kernel panic"):
        probe(program, "bw")


def test_unknown_model(program: Path) -> None:
    with pytest.raises(RuntimeError, match=r"(?s)no_such_cpu.*bochsrc"):
        probe(program, "bw", model="no_such_cpu")


def test_missing_names_the_kernel(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    assert bochs.missing() is None
    kernel = tmp_path / "vmlinuz"
    kernel.write_text("not a kernel")
    monkeypatch.setenv("LLAMASHIP_BOCHS_KERNEL", str(kernel))
    message = bochs.missing() or ""
    assert str(kernel) in message
    assert "apt-get install" in message
