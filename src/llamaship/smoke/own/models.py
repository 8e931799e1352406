"""The matrix's own models, as checks that run the loader's `check`."""

from pathlib import Path

from llamaship.config.project import Project
from llamaship.config.schema import Check, OwnModel
from llamaship.errors import InputError
from llamaship.smoke.cases.real_model import checked, from_hub

# `check` has limits of its own, which grow with the file.
_TIMEOUT = 86_400
# The gate asks whether the variant is right. The model need not be one for English.
# A check's argument is one line.
_CHECK = "; ".join(
    [
        "import json, subprocess, sys",
        "command = [sys.executable, '-m', sys.argv[1], 'check', sys.argv[2], '--json']",
        "found = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout or '{}')",
        "print(found.get('message', ''))",
        "sys.exit(found.get('verdict') not in ('agree', 'alone', 'gibberish'))",
    ]
)


def model_checks(project: Project) -> list[Check]:
    return [
        Check(
            name=model.name,
            run=("{python}", "-c", _CHECK, project.package, str(_file(model, project))),
            timeout=_TIMEOUT,
        )
        for model in project.matrix.gate.models
    ]


def _file(model: OwnModel, project: Project) -> Path:
    if model.repository:
        path = from_hub(model.repository, str(model.revision), model.file)
    else:
        path = (project.root / Path(model.file).expanduser()).absolute()
    if not path.is_file():
        raise InputError(f"gate.models names {path}, but there is no such file")
    return checked(path, model.sha256, project.file.name) if model.sha256 else path
