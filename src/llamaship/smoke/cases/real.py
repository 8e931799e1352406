"""The real model against what transformers computed, and its answer as a reader would judge it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from llamaship.artifacts.evidence import Result
from llamaship.cache import digest
from llamaship.config.pins import ModelPin
from llamaship.loader._load.steps import open_steps, step, token_bytes
from llamaship.smoke.canaries.weights import Floats
from llamaship.smoke.cases.case import PLAIN_BUILD, Case, same_replies, short_digest
from llamaship.smoke.thresholds import Thresholds

MODEL_REFERENCE = "model-reference.json"
ANSWER_TOKENS = 24
_SINGLE_TOKENS = 4


class ModelReference(BaseModel):
    format_version: Literal[1] = 1
    made_with: str
    # Ties these values to pins/model.yaml.
    pin: str
    # The question in the chat template, without the template's default system message.
    prompt: str
    prompt_tokens: list[int]
    answer: str
    answer_tokens: list[int]
    # At each position of prompt and answer: the likeliest tokens, and their log-probabilities.
    likely_tokens: list[list[int]]
    log_probabilities: list[list[float]]
    round_trip_tokens: list[list[int]]


def pin_digest(pin: ModelPin) -> str:
    return digest(pin.files, pin.question, pin.round_trips)


def _likely_shares(logits: Floats, reference: ModelReference) -> Floats:
    logits = logits.astype(np.float64)
    logits -= logits.max(-1, keepdims=True)
    shares = np.exp(logits) / np.exp(logits).sum(-1, keepdims=True)
    return np.take_along_axis(shares, np.array(reference.likely_tokens), -1)


def divergences(logits: Floats, reference: ModelReference, other: Floats | None = None) -> Floats:
    """Over each position's likeliest tokens, with all the others as one more outcome.

    They are from the reference or, if they are given, from the other logits.
    """
    pinned = np.exp(reference.log_probabilities)
    expected = pinned if other is None else _likely_shares(other, reference)
    p, q = (
        np.column_stack([top, 1 - top.sum(-1)]).clip(1e-12)
        for top in (expected, _likely_shares(logits, reference))
    )
    result: Floats = (p * np.log(p / q)).sum(-1)
    return result


def answer_problems(pieces: Sequence[bytes], mentions: str) -> Iterator[str]:
    texts = [piece.decode(errors="replace") for piece in pieces]
    if any("\N{REPLACEMENT CHARACTER}" in text for text in texts):
        yield "the answer holds invalid UTF-8"
    if len(texts) < ANSWER_TOKENS // 2:
        yield f"the answer stops after {len(texts)} tokens"
    triples = list(zip(texts, texts[1:], texts[2:], strict=False))
    if len(set(triples)) < 0.7 * len(triples):
        yield "the answer loops"
    if mentions.lower() not in "".join(texts).lower():
        yield f"the answer does not mention {mentions!r}"


def real_cases(
    model: Path, pin: ModelPin, reference: ModelReference, thresholds: Thresholds
) -> list[Case]:
    opening = open_steps(str(model), context=256, threads=2)
    tokens = reference.prompt_tokens + reference.answer_tokens
    batches = [tokens[:-_SINGLE_TOKENS], *([token] for token in tokens[-_SINGLE_TOKENS:])]
    texts = {
        reference.prompt: reference.prompt_tokens,
        **dict(zip(pin.round_trips, reference.round_trip_tokens, strict=True)),
    }

    def logits_in(replies: Sequence[bytes]) -> Floats:
        return np.frombuffer(b"".join(replies[len(opening) :]), "<f4").reshape(len(tokens), -1)

    def judge_logits(
        case: Case, replies: Sequence[bytes], plain: Sequence[bytes] = ()
    ) -> Iterator[Result]:
        logits = logits_in(replies)
        errors: Floats = np.full(len(tokens), np.inf)
        if np.isfinite(logits).all():
            errors = divergences(logits, reference, logits_in(plain) if plain else None)
        name = PLAIN_BUILD if plain else "transformers"
        for size, part in zip(
            (len(batches[0]), 1), np.split(errors, [-_SINGLE_TOKENS]), strict=True
        ):
            yield case.measured("KL divergence", part.max(), thresholds.divergence, name, size)

    def judge_text(case: Case, replies: Sequence[bytes]) -> Iterator[Result]:
        prompt, *rest = replies[len(opening) :]
        problems = [] if prompt == reference.prompt.encode() else [f"the chat prompt is {prompt!r}"]
        for (text, ids), found, back in zip(texts.items(), rest[::2], rest[1::2], strict=True):
            if found != token_bytes(ids):
                problems.append(f"{text!r} is split differently than by transformers")
            if back != text.encode():
                problems.append(f"{text!r} comes back as {back.decode(errors='replace')!r}")
        yield case.result(problem="; ".join(problems) or None, reference="transformers")

    def judge_answer(case: Case, replies: Sequence[bytes]) -> Iterator[Result]:
        pieces = replies[-1].split(b"\0")[:-1]
        problem = "; ".join(answer_problems(pieces, pin.answer_mentions)) or None
        yield case.result(problem=problem, text=b"".join(pieces).decode(errors="replace"))

    round_trips = [step("chat", pin.question.encode())]
    for text, ids in texts.items():
        round_trips += [step("tokenize", text.encode(), 1), step("detokenize", token_bytes(ids))]
    plans = {
        "logits": ([step("logits", token_bytes(batch), 1) for batch in batches], judge_logits),
        "tokeniser": (round_trips, judge_text),
        "answer": (
            [step("generate", token_bytes(reference.prompt_tokens), ANSWER_TOKENS)],
            judge_answer,
        ),
    }
    # Two faithful builds may part where two tokens nearly tie, so only the logits are compared.
    versus: dict[str, Callable[..., Iterable[Result]]] = {
        "logits": judge_logits,
        "tokeniser": same_replies,
        "answer": lambda *_: (),
    }
    return [
        Case(
            "real model",
            f"real/{name}",
            opening + steps,
            judge,
            "f16",
            time_limit=100,
            computes=name != "tokeniser",
            basis=short_digest(reference.model_dump(exclude={"made_with"}), pin.answer_mentions),
            versus=versus[name],
        )
        for name, (steps, judge) in plans.items()
    ]
