import pytest
from packaging.version import Version

from llamaship.config.versions import next_version, version_in, with_version
from llamaship.errors import InputError


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.1.9", "0.1.10"),
        ("7", "8"),
        ("1.2.post3", "1.3"),
        ("1.0rc9", "1.0rc10"),
        ("1.0.dev0", "1.0.dev1"),
        ("2!1.0+acme.1", "2!1.1"),
    ],
)
def test_the_next_version(old, new):
    assert str(next_version(Version(old))) == new


@pytest.mark.parametrize(
    "text",
    [
        "version: {}\n",
        '\ufeff# version: 0.1.9, größe\r\nname: a\r\nversion:   "{}"  # 0.1.9\r\n',
        "gate: {{version: 0.1.9}}\n'version':\n  '{}'",
    ],
)
def test_only_the_version_changes(text):
    matrix = text.format("0.1.9").encode()
    assert version_in(matrix) == Version("0.1.9")
    assert with_version(matrix, Version("0.1.10")) == text.format("0.1.10").encode()


@pytest.mark.parametrize(
    "matrix",
    [b"", b"a", b"[a]", b"version: [1]", b"version: x", b"{", "version: 1".encode("utf-16")],
)
def test_a_matrix_with_no_plain_version(matrix):
    with pytest.raises(InputError, match="with a line such as"):
        version_in(matrix)
