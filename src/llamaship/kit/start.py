"""A kit's __main__.py. It uses only the standard library, of any Python 3."""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
import zipfile


def main() -> int:
    results = os.path.abspath("gate-results.zip")
    with zipfile.ZipFile(sys.argv[0]) as kit:
        about = json.loads(kit.read("about.json"))
        own = ".".join(map(str, sys.version_info[:2]))
        if own != about["python"]:
            cure = f"Start it with that one, or ask for a kit that is made with --python {own}"
            sys.exit(f"This kit is for Python {about['python']}. {cure}.")
        if sys.platform != about["system"]:
            sys.exit(f"This kit is for {about['platform']}.")
        # The system's temporary folder may let no program run.
        with tempfile.TemporaryDirectory(prefix="gate-kit-", dir=os.getcwd()) as folder:
            kit.extractall(folder)
            with tarfile.open(os.path.join(folder, "python.tar.xz")) as packages:
                packages.extraction_filter = getattr(tarfile, "data_filter", None)
                packages.extractall(os.path.join(folder, "python"))
            places = {
                "PYTHONPATH": os.path.join(folder, "python"),
                "LLAMASHIP_CACHE": os.path.join(folder, "cache"),
            }
            gate = [
                sys.executable,
                "-m",
                "llamaship",
                "gate",
                "--dist",
                os.path.join(folder, "dist"),
            ]
            gate += [*about["arguments"], "--results", results, *sys.argv[1:]]
            return subprocess.call(gate, env={**os.environ, **places})


if __name__ == "__main__":
    sys.exit(main())
