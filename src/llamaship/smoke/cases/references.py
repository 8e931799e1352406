"""Reads and makes the reference values in pins/."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from llamaship.config.document import read_limited
from llamaship.config.pins import ModelPin
from llamaship.errors import InputError
from llamaship.smoke.cases.real import ANSWER_TOKENS, ModelReference, pin_digest
from llamaship.smoke.cases.real_model import download

Reference = TypeVar("Reference", bound=BaseModel)
_LIKELY = 32


def read_reference(path: Path, kind: type[Reference]) -> Reference:
    try:
        return kind.model_validate_json(read_limited(path).decode("utf-8-sig", "replace"))
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"][:1]), first["msg"]])
        raise InputError(f"{path}: {cause}. `llamaship reference` makes it anew.") from None


def make_model_reference(pin: ModelPin) -> ModelReference:
    try:
        import torch
        import transformers
    except ImportError:
        raise InputError("this needs PyTorch and transformers: `nox -s reference`") from None

    folder = download(pin)["config.json"].parent
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)

    def chat(*messages: tuple[str, str], ask: bool) -> str:
        turns = [{"role": role, "content": content} for role, content in messages]
        return str(tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=ask))

    # llama.cpp's built-in templates add no system message of their own.
    system = ("system", "-")
    prompt = chat(system, ("user", pin.question), ask=True).removeprefix(chat(system, ask=False))
    prompt_tokens = tokenizer.encode(prompt)
    with torch.no_grad():
        tokens = model.generate(
            torch.tensor([prompt_tokens]), max_new_tokens=ANSWER_TOKENS, do_sample=False
        )
        top = model(tokens).logits[0].double().log_softmax(-1).topk(_LIKELY)
    answer_tokens = tokens[0, len(prompt_tokens) :].tolist()
    return ModelReference(
        made_with=f"transformers {transformers.__version__}, torch {torch.__version__}, float32",
        pin=pin_digest(pin),
        prompt=prompt,
        prompt_tokens=prompt_tokens,
        answer=tokenizer.decode(answer_tokens),
        answer_tokens=answer_tokens,
        likely_tokens=top.indices.tolist(),
        log_probabilities=[[round(value, 8) for value in row] for row in top.values.tolist()],
        round_trip_tokens=[tokenizer.encode(text) for text in pin.round_trips],
    )
