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


def test_reproduce_compares_the_packages_too(tmp_path):
    writers = {"flat/f.tar.gz": write_tar, "npm/n.tgz": write_tar, "nuget/n.nupkg": write_zip}
    for folder, data in (("a", b"1"), ("b", b"2")):
        for name, write in writers.items():
            path = tmp_path / folder / name
            path.parent.mkdir(parents=True)
            write(path, {"same": b"", "x.so": data})
    assert differences(tmp_path / "a", tmp_path / "b") == [f"{name}: x.so" for name in writers]
