"""Runs the tutorial. A `text` block holds lines that the `sh` block before it must print."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SEPARATOR = "=== the end of a block ==="


@pytest.mark.long
def test_the_tutorial_works_as_written(repository, pipeline, cache, tmp_path):
    env = {k: v for k, v in os.environ.items() if not k.startswith(("LLAMA_", "GIT_"))}
    env |= {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}",
        "LLAMASHIP_CACHE": str(cache.root),
        "XDG_CACHE_HOME": str(tmp_path / "xdg"),
        "PIP_NO_INDEX": "1",
        "GIT_ALLOW_PROTOCOL": "file",
        "GIT_CONFIG_GLOBAL": os.devnull,
    }
    # The same commit in each run, whose build the cache then has.
    for role in ("AUTHOR", "COMMITTER"):
        identity = {"NAME": "Test", "EMAIL": "t@example.com", "DATE": "@0 +0000"}
        env |= {f"GIT_{role}_{key}": value for key, value in identity.items()}
    fork = shutil.copytree(pipeline.builder.source(), tmp_path / "llama.cpp", symlinks=True)
    for command in ("init -q", "config core.compression 0", "add -f .", "commit -qm Upstream"):
        subprocess.run(["git", *command.split()], cwd=fork, env=env, check=True)

    blocks = re.findall(
        r"(?ms)^```(\w+)\n(.*?)^```$", (repository / "docs/releasing/tutorial.md").read_text()
    )
    script = "".join(f"{text}echo '{SEPARATOR}'\n" for kind, text in blocks if kind == "sh")
    shell = ["bash", "-euo", "pipefail", "-c", script]
    done = subprocess.run(shell, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    outputs = iter(done.stdout.split(SEPARATOR))
    for kind, text in blocks:
        if kind == "sh":
            output = next(outputs)
        else:
            for line in text.splitlines():
                assert re.search(f"(?m)^{re.escape(line)}", output), output

    project = tmp_path / "acme"
    records = [json.loads(path.read_bytes()) for path in project.glob("dist/evidence/*.json")]
    own = [r for record in records for r in record["results"] if r["group"] == "own checks"]
    assert {(r["case"], r.get("problem"), r.get("skipped")) for r in own} == {("acme", None, None)}
    installed = project.glob("venv/lib/*/site-packages/acme_llm*.dist-info")
    assert sorted(path.stem for path in installed) == [
        f"acme_llm{part}-0.1.0" for part in ("", "_core", "_cpu")
    ]
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=project, env=env) == b""
