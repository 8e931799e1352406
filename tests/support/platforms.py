import subprocess
import sys

import pytest

from llamaship.audit.policy import Policy, audit_file
from llamaship.pipeline.steps import Pipeline
from llamaship.toolchain import conda, install_toolchain, toolchain_key
from support.programs import read_pin


@pytest.fixture(scope="session")
def release_for(project, cache, tmp_path_factory):
    def release(platform, *variants):
        target, dist = project.for_platform(platform), tmp_path_factory.mktemp("cross") / "dist"
        Pipeline(target, cache).release(target.select(variants), dist)
        return dist

    return release


@pytest.fixture(scope="session")
def foreign_python(cache):
    def prefix(name):
        pin = read_pin(f"python-{name}")

        def make(entry):
            conda.install(pin.packages, entry / "prefix", entry / "licenses")

        return cache.entry("toolchains", toolchain_key(pin), make, rehash=False) / "prefix"

    return prefix


@pytest.fixture(scope="session")
def install_for():
    def install(tag, dist, folder):
        """This machine's pip chooses as it would on a machine with that tag."""
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "-f", dist]
        foreign = ["--platform", tag, "--only-binary=:all:", "--target", folder]
        return subprocess.run([*pip, *foreign, "llama-runtime[cpu]"], check=False).returncode == 0

    return install


@pytest.fixture
def cross_compile(project, cache, tmp_path):
    def run(toolchain, name, source, *options):
        gcc = install_toolchain(project.toolchains[toolchain], cache).tool("gcc")
        command = [gcc, "-O2", "-shared", "-o", tmp_path / name, "-x", "c", "-", "-x", "none"]
        subprocess.run([*command, *options], input=source, text=True, check=True)
        return tmp_path / name

    return run


@pytest.fixture
def violations(project):
    def run(path, platform, variant, own=()):
        """By rule. The file is its own source of symbols."""
        target = project.for_platform(platform)
        chosen, found = target.variants[variant], {}
        policy = Policy(target.platform, chosen.recipe.recipe, chosen.needs, code=chosen.code)
        for result in audit_file(path, path.name, path, own, policy):
            found.setdefault(result.group, []).extend(filter(None, [result.problem]))
        return {rule: "\n".join(problems) for rule, problems in found.items() if problems}

    return run
