"""What `llamaship pin` and `fetch --binding` make of any text."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llamaship.config.pins import PACKAGE_NAMES, SEMVER, Package, binding_release
from llamaship.errors import InputError
from llamaship.loader._binding.names import binding_key
from llamaship.pipeline.pin_targets import Target, parse_target

PIECES = ["npm:", "crate:", "==", "=", "llama-cpp-2", "node-llama-cpp", "llama.cpp", "1.2.3", "b1"]
PIECES += ["llama_cpp_python", "v", "+x", "@a/", "-", "..", " ", "\n", '"', "é", "٣"]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=6).map("".join)
versions = st.from_regex(SEMVER, fullmatch=True)


@given(texts)
@settings(max_examples=1000)
def test_a_target_is_refused_or_safe_to_hand_to_a_client(text):
    with contextlib.suppress(InputError):
        target = parse_target(text)
        if target.kind in PACKAGE_NAMES:
            version = target.version or "1.0.0"
            Package(name=target.name, version=version, sha256="0" * 64, path="a")
            assert not target.name.startswith(("-", ".", "/"))
            assert set(target.name + version).isdisjoint(' \n":\\')


@given(st.data(), st.sampled_from(list(PACKAGE_NAMES)), versions)
def test_each_package_can_be_pinned_and_then_asked_for(data, registry, version):
    name = data.draw(st.from_regex(PACKAGE_NAMES[registry], fullmatch=True))
    assert parse_target(f" {registry}:{name} == {version}") == Target(registry, name, version)
    assert binding_key(f"{name.upper()}==v{version}") == binding_release(f"{name}=={version}")


@given(texts)
@settings(max_examples=1000)
def test_a_bindings_key_is_its_own_key(text):
    if key := binding_key(text):
        assert binding_key(key) == binding_release(key) == key


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("0.3.38", "llama-cpp-python==0.3.38"),
        ("==0.3.38", "llama-cpp-python==0.3.38"),
        ("llama_cpp_python = 0.3.38+llama.runtime.0.1.0", "llama-cpp-python==0.3.38"),
        ("llama-cpp-python>=0.3.38", None),
        ("llama.cpp==12651", "llama.cpp==b12651"),
        ("yzma==", None),
    ],
)
def test_spellings_of_a_binding(text, key):
    assert binding_key(text) == key
