"""Fits a model of the built-in pin's generator to an older commit that has no generator."""

import re
from collections.abc import Iterator
from pathlib import Path

import gguf

from llamaship.smoke.architectures.models import Model, shrink
from llamaship.smoke.canaries.weights import finish

# The generator writes every optional tensor, and a commit refuses a model with one that it does not
# know. Each pattern leaves out more of them.
_LEFT_OUT = (
    r"\.[kv]_scale$",
    r"\.(\w+_)?scale$",
    r"\.(\w+_)?scale$|^output\.bias$",
    r"\.(\w+_)?scale$|\.bias$",
)
_TOKENISER = "tokenizer.ggml.model"


def fitted(model: Model, file: Path) -> Iterator[Model]:
    """Each form to try, from the fullest. The file is for scratch."""
    whole = file.with_suffix(".whole")
    model.write(whole)
    reader = gguf.GGUFReader(whole)
    tried = []
    for pattern in _LEFT_OUT:
        kept = [tensor for tensor in reader.tensors if not re.search(pattern, tensor.name)]
        if len(kept) not in tried:
            tried.append(len(kept))
            _write(file, reader, kept)
            yield shrink(file)


def _write(file: Path, reader: gguf.GGUFReader, tensors: list[gguf.ReaderTensor]) -> None:
    writer = gguf.GGUFWriter(file, reader.fields["general.architecture"].contents())
    # Older commits do not know the generator's tokeniser, and the cases need none.
    writer.add_tokenizer_model("none")
    for name, field in reader.fields.items():
        is_wanted = not name.startswith(("GGUF.", "general.architecture", _TOKENISER))
        if is_wanted and field.contents() != []:
            writer.add_key_value(name, field.contents(), *field.types)
    for tensor in tensors:
        writer.add_tensor(tensor.name, tensor.data)
    finish(writer)
