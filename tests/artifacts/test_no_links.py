"""No link ships: pip would install one as a text file, and Windows may not make one at all."""

import stat
import tarfile
import zipfile

from support.placeholders import write_placeholder_release

MODULE = "lib/libggml-cpu-x64.so"


def test_a_file_that_is_a_link_ships_as_what_it_leads_to(tmp_path):
    link = tmp_path / "stand-ins" / MODULE
    link.parent.mkdir(parents=True)
    link.symlink_to("libggml-cpu-x64.so.0")
    dist = write_placeholder_release(tmp_path, statuses={"x64": "passed"})
    assert link.is_symlink()
    content = link.with_name("libggml-cpu-x64.so.0").read_bytes()

    with tarfile.open(next(dist.glob("archives/*-cpu-x64.tar.gz"))) as archive:
        assert archive.getmember(MODULE).isreg()
        assert archive.extractfile(MODULE).read() == content
    with zipfile.ZipFile(next(dist.glob("llama_runtime_cpu-*.whl"))) as wheel:
        member = wheel.getinfo(f"llama_runtime/{MODULE}")
        assert stat.S_ISREG(member.external_attr >> 16)
        assert wheel.read(member) == content
