import contextlib
import time

import pydantic
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from llamaship.config.document import Document
from llamaship.errors import InputError

Anything = pydantic.RootModel[object]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("yaml") / "file.yaml"

    def parse(text):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return Document(path).validate(Anything).root

    return parse


@pytest.mark.parametrize(
    "value",
    ["ON", "off", "no", "12.10", "1" * 40, "0123", "1e5", "0x10", "1_000", "12:30", "null", "~"],
)
def test_a_scalar_stays_as_typed(read, value):
    assert read(f"{value}: {value}") == {value: value}


def test_merge_keys_and_aliases(read):
    assert read("a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}")["b"] == {"p": "1", "q": "3"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", "file.yaml:3:1: duplicate key 'a', first on line 1"),
        ("a: [1,\nb: 2", "starts on line 1"),
        ("a:\n\tb: 1", "file.yaml:2:1: .*line 2 is indented with a tab"),
        ("a:\u00a01\n# c\nb: 2", "line 1 has a no-break space"),
        ("```yaml\na: 1\n```", "line 1 is a Markdown fence"),
        ("a: 1\n---\nb: 2", "second YAML document"),
        ("# nothing\n", "is empty"),
        ("a: !!python/object:os.system x", "tag"),
        ("a: &x [*x]", "no anchor"),
        ("[a]: 1", "a key must be text"),
        (b"a: 1\n# caf\xe9\nb: 2\n", "file.yaml:2: .*UTF-8"),
    ],
)
def test_a_mistake_has_a_place_and_a_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def laughs(first):
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12)]
    return "\n".join([f"l0: &l0 {first}", *levels])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#" * 1_000_001, "1 MB"),
        (laughs("x"), "aliases expand"),
        (laughs("[]"), "aliases expand"),
        (f"a: &a {'x' * 500_000}\nb: [{'*a, ' * 10_000}]", "aliases expand"),
        ("[" * 500_000, "nest(ed deeper|ing depth)"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(5000)), "nested"),
    ],
    ids=["large", "laughs", "empty laughs", "long scalar", "deep", "deep by alias"],
)
def test_input_past_a_limit_is_refused_at_once(read, text, message):
    start = time.process_time()
    with pytest.raises(InputError, match=message):
        read(text)
    assert time.process_time() - start < 1


words = st.text(st.characters(codec="utf-8"), max_size=8).filter(lambda word: word != "<<")
trees = st.recursive(words, lambda t: st.lists(t) | st.dictionaries(words, t), max_leaves=12)


@given(st.dictionaries(words, trees, min_size=1), st.booleans())
def test_what_yaml_writes_is_read_back(read, data, flow):
    assert read(yaml.safe_dump(data, default_flow_style=flow)) == data


@given(st.lists(st.sampled_from([*"[]{},:-?&*!|>'\"#% \n\tab", "<<", ": ", "\n  ", "---"])))
def test_any_text_is_read_or_refused(read, parts):
    with contextlib.suppress(InputError):
        assert isinstance(read("".join(parts)), str | list | dict)
