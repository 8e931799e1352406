from llamaship.artifacts.archives import write_tar, write_zip
from llamaship.ci.reproduce import differences


def test_reproduce_names_what_differs(tmp_path):
    for name, data in (("a", b"1"), ("b", b"2")):
        (tmp_path / name / "archives").mkdir(parents=True)
        write_zip(tmp_path / name / "w.whl", {"same": b"", "lib/x.so": data})
        write_tar(tmp_path / name / "archives" / "same.tar.gz", {"same": b""})
        (tmp_path / name / "report.html").write_bytes(data)
    assert differences(tmp_path / "a", tmp_path / "b") == ["w.whl: lib/x.so"]
    (tmp_path / "a" / "archives" / "same.tar.gz").unlink()
    assert "archives/same.tar.gz is in one only" in differences(tmp_path / "a", tmp_path / "b")
