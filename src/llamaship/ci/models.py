"""Downloads the gate's models once, for all the jobs of a run."""

import shutil
from pathlib import Path

from llamaship.config.project import Project
from llamaship.smoke.cases.real_model import download, from_hub


def write_models(project: Project, folder: Path) -> None:
    """Laid out as the hub's cache, whose client makes no request for a commit's file that it has.

    The files are plain copies, as an artifact keeps no links.
    """
    pin = project.model
    files = {(pin.repository, pin.revision, name): path for name, path in download(pin).items()}
    for model in project.matrix.gate.models:
        if model.repository and model.revision:
            address = model.repository, model.revision, model.file
            files[address] = from_hub(*address)
    for (repository, revision, name), path in files.items():
        copy = folder / f"models--{repository.replace('/', '--')}" / "snapshots" / revision / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
