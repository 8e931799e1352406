"""The file of a model that is named by its path, or by its place on Hugging Face's hub."""

from __future__ import annotations

import os
import re

from .._errors import ModelError

HUB = "hf://"
_EXAMPLE = f"{HUB}OWNER/NAME/FILE.gguf"
_ON_HUB = re.compile(rf"{HUB}([\w.-]+/[\w.-]+)(?:@([\w.-]+))?(?:/(.*))?")
_SPLIT = re.compile(r"(.*)-\d{5}-of-(\d{5})\.gguf")
_MOST_LISTED = 30


def model_file(name: str | os.PathLike[str]) -> str:
    """Only a name that starts with hf:// reaches the network."""
    text = os.fsdecode(name)
    if text.startswith(HUB):
        return _from_hub(text)
    path = os.path.expanduser(text)
    is_like_a_repository = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", text) and ".gguf" not in text
    if is_like_a_repository and not os.path.lexists(path):
        cure = f"For a model on Hugging Face's hub, write {HUB}{text}/FILE.gguf"
        raise ModelError(f"{text} is missing: no such file. {cure}", "missing")
    return path


def _from_hub(name: str) -> str:
    if not (parts := _ON_HUB.fullmatch(name)):
        raise ModelError(f"{name} is not of the form {_EXAMPLE}", "missing")
    try:
        import huggingface_hub
    except ImportError:
        cure = "install it, or this package's extra `hub`"
        raise ModelError(f"{name} needs huggingface_hub; {cure}", "missing") from None
    repository, revision, file = parts.groups()
    try:
        if not file:
            file = _only_model(name, huggingface_hub.list_repo_files(repository, revision=revision))
        paths = [
            huggingface_hub.hf_hub_download(repository, part, revision=revision)
            for part in _parts(name, file)
        ]
    except ModelError:
        raise
    except Exception as error:  # the hub's client lets its transport's errors through
        raise ModelError(f"cannot get {name}: {error}", "missing") from None
    return str(paths[0])


def _parts(name: str, file: str) -> list[str]:
    """llama.cpp opens the first part of a split model, and looks for the others beside it."""
    if not file.lower().endswith(".gguf"):
        raise ModelError(f"{name} is no GGUF file; leave the file out to see which there are")
    if not (split := _SPLIT.fullmatch(file)):
        return [file]
    start, count = split.groups()
    return [f"{start}-{n:05}-of-{count}.gguf" for n in range(1, int(count) + 1)] or [file]


def _only_model(name: str, files: list[str]) -> str:
    models = sorted({_parts(name, file)[0] for file in files if file.lower().endswith(".gguf")})
    if len(models) == 1:
        return models[0]
    if not models:
        cure = "look for its GGUF version, whose name often ends in -GGUF"
        raise ModelError(f"{name} has no GGUF file; {cure}", "missing")
    listed = "".join(f"\n  {name.rstrip('/')}/{model}" for model in models[:_MOST_LISTED])
    raise ModelError(f"{name} has {len(models)} models; name one, such as:{listed}", "missing")
