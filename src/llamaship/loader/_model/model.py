"""A thin wrapper of the shim: enough to use and check a runtime, and no full binding."""

from __future__ import annotations

import contextlib
import ctypes
import numbers
import os
import threading
import weakref
from array import array
from collections.abc import Iterator, Mapping, Sequence
from ctypes import byref, c_char_p, c_int64, c_void_p
from typing import Any

from .._errors import InferenceError
from .files import model_file
from .shim import BUFFER_TOO_SMALL, shim

Messages = Sequence[Mapping[str, str]]


def _address(values: array[Any]) -> int:
    return values.buffer_info()[0]


def _c_string(text: str | bytes) -> bytes:
    data = text.encode() if isinstance(text, str) else text
    if b"\0" in data:
        raise ValueError("a path or a message cannot hold a NUL character")
    return data


def _integer(name: str, value: int, bits: int) -> int:
    """ctypes would wrap a number that is too large."""
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not 0 <= value < 2**bits:
        raise ValueError(f"{name} must be from 0 to {2**bits - 1}, not {value}")
    return int(value)


def _ids(tokens: Sequence[int]) -> array[int]:
    if isinstance(tokens, bytes | bytearray):
        raise TypeError("give text or a list of tokens, not bytes")
    try:
        return array("i", tokens)
    except OverflowError:
        raise ValueError("a token is outside the vocabulary") from None


def _switch(name: str, value: bool) -> bool:
    if value not in (True, False):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def _c_messages(messages: Messages) -> tuple[object, object, int]:
    if not messages or not all(
        isinstance(message, Mapping) and isinstance(message.get(key), str)
        for message in messages
        for key in ("role", "content")
    ):
        raise ValueError("give at least one message, each with text as its role and content")
    roles, contents = (
        (c_char_p * len(messages))(*(_c_string(message[key]) for message in messages))
        for key in ("role", "content")
    )
    return roles, contents, len(messages)


def _after_fork() -> None:
    for model in _models:
        model._check_after_fork()


_models: weakref.WeakSet[Model] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class Model:
    """A GGUF model with one context. Calls from several threads take turns."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        context: int | None = None,
        threads: int | None = None,
        gpu_layers: int | None = None,
    ) -> None:
        self._shim = shim()
        self._lock = threading.RLock()
        self._request = 0
        self._torn = False
        file = _c_string(os.fsencode(model_file(path)))
        self._handle = c_void_p()
        options = self._shim.lrt_options_new()
        try:
            given = {"context": context, "threads": threads, "gpu_layers": gpu_layers}
            for name, value in given.items():
                if value is not None:
                    self._shim.lrt_options_set(options, name.encode(), _integer(name, value, 31))
            self._shim.lrt_model_open(file, options, byref(self._handle))
        finally:
            self._shim.lrt_options_free(options)
        self._close = weakref.finalize(self, self._shim.lrt_model_close, self._handle)
        # At exit a daemon thread may still be computing.
        self._close.atexit = False
        _models.add(self)

    def close(self) -> None:
        with self._lock:
            self._close()

    def __enter__(self) -> Model:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def generate(
        self,
        prompt: str | Messages,
        *,
        max_tokens: int = 256,
        temperature: float = 0.0,
        seed: int = 0,
        chat: bool = True,
    ) -> Iterator[str]:
        """Streams the answer. With `chat`, text is a user's message if the model has a template."""
        if not 0 <= float(temperature) < 1e38:
            raise ValueError(f"temperature must be a number from 0 up, not {temperature}")
        limits = (
            _integer("max_tokens", max_tokens, 63),
            float(temperature),
            _integer("seed", seed, 32),
        )
        if isinstance(prompt, str) and chat and self._get("has_chat_template"):
            prompt = [{"role": "user", "content": prompt}]
        tokens = self._tokens(prompt if isinstance(prompt, str) else self.chat_tokens(prompt))
        if not tokens:
            raise ValueError("the input has no tokens")
        return self._stream(tokens, limits)

    def _stream(self, tokens: array[int], limits: tuple[int, float, int]) -> Iterator[str]:
        with self._new_request() as handle:
            request = self._request
            self._shim.lrt_begin(handle, _address(tokens), len(tokens), *limits)
        piece = c_void_p()
        length = c_int64()
        while True:
            with self._open() as handle:
                if request != self._request:
                    raise InferenceError("a later request has taken over this model's context")
                self._shim.lrt_next(handle, byref(piece), byref(length))
                text = ctypes.string_at(piece, length.value).decode()
            if not text:
                return
            yield text

    def tokenize(self, text: str, *, special: bool = True) -> list[int]:
        if not isinstance(text, str):
            raise TypeError(f"give text, not {type(text).__name__}")
        data = text.encode()
        special = _switch("special", special)
        return self._fill("tokenize", "i", len(data) + 8, data, len(data), special).tolist()

    def detokenize(self, tokens: Sequence[int]) -> str:
        ids = _ids(tokens)
        text = self._fill("detokenize", "B", 8 * len(ids), _address(ids), len(ids))
        return text.tobytes().decode(errors="replace")

    def chat_tokens(self, messages: Messages) -> list[int]:
        """Applies the model's template to messages, each with a `role` and a `content`.

        What they hold stays text, even if it spells one of the model's markers.
        """
        return self._fill("chat_tokens", "i", 4096, *_c_messages(messages)).tolist()

    def chat_prompt(self, messages: Messages) -> str:
        """The same as text. A message that holds a marker is refused."""
        return self._fill("chat_prompt", "B", 4096, *_c_messages(messages)).tobytes().decode()

    def logits(self, prompt: str | Sequence[int]) -> array[float]:
        """For the token that follows the prompt."""
        return self._logits(self._tokens(prompt), every=False)

    def all_logits(self, prompt: str | Sequence[int]) -> list[array[float]]:
        """One row for each token of the prompt."""
        logits = self._logits(self._tokens(prompt), every=True)
        width = self._get("vocabulary_size")
        return [logits[start : start + width] for start in range(0, len(logits), width)]

    def embed(self, prompt: str | Sequence[int]) -> array[float]:
        """Pooled as the model says, or else by the mean; not normalised."""
        tokens = self._tokens(prompt)
        result = array("f", [0]) * self._get("embedding_size")
        with self._new_request() as handle:
            self._shim.lrt_embed(
                handle, _address(tokens), len(tokens), _address(result), len(result)
            )
        return result

    def _logits(self, tokens: array[int], *, every: bool) -> array[float]:
        # Too long a prompt is refused by the shim, before it needs the room.
        rows = min(len(tokens), self._get("context")) if every else 1
        result = array("f", [0]) * (rows * self._get("vocabulary_size"))
        with self._new_request() as handle:
            self._shim.lrt_reset(handle)
            self._shim.lrt_logits(
                handle, _address(tokens), len(tokens), every, _address(result), len(result)
            )
        return result

    def _tokens(self, prompt: str | Sequence[int]) -> array[int]:
        return array("i", self.tokenize(prompt)) if isinstance(prompt, str) else _ids(prompt)

    def _get(self, name: str) -> int:
        value = c_int64()
        with self._open() as handle:
            self._shim.lrt_model_get(handle, name.encode(), byref(value))
        return value.value

    def _fill(self, name: str, typecode: str, guess: int, *arguments: object) -> array[int]:
        function = getattr(self._shim, f"lrt_{name}")
        size = c_int64(guess)
        with self._open() as handle:
            while True:
                out = array(typecode, [0]) * size.value
                status = function(handle, *arguments, _address(out), len(out), byref(size))
                if status != BUFFER_TOO_SMALL:
                    return out[: size.value]

    @contextlib.contextmanager
    def _open(self) -> Iterator[c_void_p]:
        with self._lock:
            if self._torn:
                raise InferenceError("the process forked during a call; open the model again")
            if not self._close.alive:
                raise ValueError("the model is closed")
            yield self._handle

    def _check_after_fork(self) -> None:
        """A thread that was in a call is not in the child, and has left its work half done."""
        if self._lock.acquire(blocking=False):
            self._lock.release()
        else:
            self._torn = True
            self._close.detach()
            self._lock = threading.RLock()

    @contextlib.contextmanager
    def _new_request(self) -> Iterator[c_void_p]:
        with self._open() as handle:
            self._request += 1
            yield handle
