"""Gives the marker `unit` to each test that needs no compiler and nothing compiled."""

import pytest

# Each is the name of a marker, and of the nox session that runs its tests.
_OWN_SESSIONS = ("bindings", "bochs", "gpus", "long", "platforms", "sanitisers")
# The user's `cache` rests on `programs`, and every toolchain and build comes through that cache.
_COMPILERS = {"programs", "zig"}


def has_own_session(item):
    return any(item.get_closest_marker(name) for name in _OWN_SESSIONS)


def _compiles(item):
    return not _COMPILERS.isdisjoint(item.fixturenames)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    # `ship` finds the user's cache by itself, so its fixtures do not tell what it needs. A test
    # that has it is taken to be like the others in its file.
    compiling_files = {item.path for item in items if _compiles(item)}
    for item in items:
        if _compiles(item) or ("ship" in item.fixturenames and item.path in compiling_files):
            continue
        if not has_own_session(item):
            item.add_marker(pytest.mark.unit)
