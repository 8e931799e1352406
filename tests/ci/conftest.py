import json

import pytest

from support.act import COMMIT, LLAMASHIP
from support.workflows import write_workflow


@pytest.fixture
def use(runner_for, tmp_path):
    """Runs action.yml in another repository's job. Returns its outputs, and the job's log."""
    (repository := tmp_path / "binding").mkdir()
    runner = runner_for(repository)

    def run(then="true", **given):
        llamaship = {"repository": LLAMASHIP, "ref": COMMIT, "path": "llamaship"}
        last = {"OUTPUTS": "${{ toJSON(steps.llama.outputs) }}", "FILE": str(tmp_path / "outputs")}
        last["PYTHONPATH"] = "${{ steps.llama.outputs.loader-wheel }}"
        steps = [
            {"uses": "actions/checkout@v7", "with": llamaship},
            {"uses": "./llamaship", "id": "llama", "with": given},
            {"run": f'echo "$OUTPUTS" > "$FILE"; {then}', "env": last},
        ]
        workflow = {"on": "push", "jobs": {"test": {"runs-on": "ubuntu-24.04", "steps": steps}}}
        write_workflow(repository, "test.yml", json.dumps(workflow))
        done = runner.run("test.yml")
        assert done.succeeded, done.text
        return json.loads((tmp_path / "outputs").read_text()), done.logs["test"]

    run.caches = runner.caches
    return run
