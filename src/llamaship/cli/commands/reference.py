"""`llamaship reference`."""

from argparse import ArgumentParser, Namespace

from llamaship.builder.builder import Builder
from llamaship.cache import write_atomically
from llamaship.cli.options import add_matrix, project_of
from llamaship.cli.terminal import say, user_cache
from llamaship.smoke.cases.audio import AUDIO_REFERENCE
from llamaship.smoke.cases.real import MODEL_REFERENCE
from llamaship.smoke.cases.references import make_model_reference
from llamaship.smoke.gate import Gate


def add_arguments(parser: ArgumentParser) -> None:
    add_matrix(parser)
    parser.add_argument("which", choices=("model", "audio"))


def run(options: Namespace) -> None:
    project = project_of(options).for_platform()
    path = project.own_pins / (MODEL_REFERENCE if options.which == "model" else AUDIO_REFERENCE)
    if options.which == "model":
        text = make_model_reference(project.model).model_dump_json()
    else:
        text = Gate(Builder(project, user_cache())).make_audio_reference().model_dump_json()
    write_atomically(path, f"{text}\n")
    say(f"Wrote {path}")
