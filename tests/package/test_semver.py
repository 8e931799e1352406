import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from llamaship.package.semver import semver

NUMBER = r"(0|[1-9][0-9]*)"
WORD = rf"({NUMBER}|[0-9]*[a-z][0-9a-z]*)"
SEMVER = rf"{NUMBER}\.{NUMBER}\.{NUMBER}(-{WORD}(\.{WORD})*)?"
VERSIONS = st.from_regex(
    r"(1!)?[01](\.0?[01]){0,4}((a|b|rc)[01])?(\.post[01])?(\.dev[01])?(\+(0?1|dev|x)(\.1)?)?",
    fullmatch=True,
)


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("1", "1.0.0"),
        ("2026.01.2.0", "2026.1.2"),
        ("1.2a1", "1.2.0-alpha.1"),
        ("1.2.3rc10", "1.2.3-rc.10"),
        ("1.2.3.dev4", "1.2.3-0.dev.4"),
        ("1.2.3.post1", "1.2.3-post.1"),
        ("1.2.3.4", "1.2.3-revision.4"),
        ("1!1.2+acme.7", "1.2.0-epoch.1.local.acme.7"),
    ],
)
def test_spelling(version, expected):
    assert semver(version) == expected


@given(st.lists(VERSIONS, min_size=10, max_size=30))
def test_each_version_has_a_valid_one_of_its_own(versions):
    spellings = {semver(version) for version in versions}
    assert all(re.fullmatch(SEMVER, spelling) for spelling in spellings)
    assert len(spellings) == len(set(map(Version, versions)))
