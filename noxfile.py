# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "nox>=2025.5.1",
#     "auditwheel>=6.8,<7",
#     "dulwich>=1.2,<2",
#     "filelock>=3.20",
#     "gguf>=0.19",
#     "huggingface_hub>=1.0",
#     "iced-x86>=1.21,<2",
#     "jinja2>=3.1",
#     "lief>=1,<2",
#     "numpy>=2.0",
#     "packaging>=24.2",
#     "pip>=23.2",
#     "platformdirs>=4",
#     "py-rattler>=0.30,<0.31",
#     "pydantic>=2.10,<3",
#     "pyelftools>=0.32",
#     "pyproject-metadata>=0.9",
#     "PyYAML>=6.0.1",
#     "requests>=2.32",
#     "rich>=14",
#     "safetensors>=0.5",
#     "tomli-w>=1.1",
# ]
# ///
"""Sessions come from build_matrix.yaml. Nox itself installs what is listed above."""

import argparse
import functools
import logging
import sys
from collections.abc import Callable
from pathlib import Path

import nox

sys.path.insert(0, str(Path(__file__).parent / "src"))

from llamaship.cli import add_cuda_options, exit_status, narrowing
from llamaship.commands import Commands
from llamaship.config.cuda import Narrowing
from llamaship.config.project import Project, load_project
from llamaship.config.variants import Variant
from llamaship.smoke.request import Request


@functools.cache
def project() -> Project:
    return load_project(Path("build_matrix.yaml"))


@functools.cache
def commands(local: Narrowing, cuda: tuple[str, ...]) -> tuple[Commands, Project]:
    narrowed = project().narrow(local, cuda)
    return Commands(narrowed, local.arguments), narrowed


if status := exit_status(project):
    sys.exit(status)

# Nox turns on every library's debug log.
logging.getLogger("nox").setLevel(logging.getLogger("nox").getEffectiveLevel())
logging.getLogger().setLevel(logging.WARNING)

PYPROJECT = nox.project.load_toml("pyproject.toml")
STEPS = ("build", "audit", "smoke", "package")
VARIANTS = [
    variant
    for platform in project().matrix.platforms
    if platform.toolchain
    for variant in project().buildable(platform)
]
each_variant = nox.parametrize(
    "variant",
    [
        nox.param(v, id=v.name, tags=[v.name, "gpu" if v.gpu else "all", *["quick"] * v.quick])
        for v in VARIANTS
    ],
)
packaged: list[Variant] = []

nox.options.sessions = [f"{step}({v.name})" for step in STEPS for v in VARIANTS if v.quick]
nox.options.stop_on_first_error = True
nox.options.reuse_venv = "yes"


def call(session: nox.Session, step: Callable[..., object], *variants: Variant) -> None:
    """Calls `step(commands, *variants)`, with CUDA variants narrowed by what follows `--`."""
    parser = argparse.ArgumentParser("nox --")
    add_cuda_options(parser)
    cuda = tuple(variant.name for variant in variants if variant.cuda)
    local = narrowing(parser.parse_args(session.posargs if cuda else []))

    def action() -> None:
        runner, narrowed = commands(local, cuda)
        step(runner, *(narrowed.variants[variant.name] for variant in variants))

    status = exit_status(action)
    if status == 130:
        raise KeyboardInterrupt
    if status:
        session.error("see above")


def install(session: nox.Session, group: str) -> None:
    session.install("-e", ".", *nox.project.dependency_groups(PYPROJECT, group))


@nox.session(python=False, tags=["build"])
@each_variant
def build(session: nox.Session, variant: Variant) -> None:
    """Compile the core and this module."""
    call(session, Commands.build, variant)


@nox.session(python=False, tags=["audit"])
@each_variant
def audit(session: nox.Session, variant: Variant) -> None:
    """Check their instructions and linking."""
    call(session, functools.partial(Commands.audit, reuse=True), variant)


@nox.session(python=False, tags=["smoke"])
@each_variant
def smoke(session: nox.Session, variant: Variant) -> None:
    """Run the gibberish gate."""
    call(session, Commands.check, variant)


@nox.session(python=False, tags=["package"])
@each_variant
def package(session: nox.Session, variant: Variant) -> None:
    """Put this variant into this run's dist/."""
    call(session, Commands.package, variant)
    packaged.append(variant)
    session.notify("dist")


@nox.session(python=False)
def dist(session: nox.Session) -> None:
    """Write dist/ for the variants that this run packaged, or else for the quick set."""
    call(session, lambda runner, *chosen: runner.release(chosen or project().select()), *packaged)


@nox.session
def tests(session: nox.Session) -> None:
    """All tests. Builds the quick set if the cache lacks it."""
    install(session, "tests")
    session.run("pytest", *session.posargs)


@nox.session
def unit(session: nox.Session) -> None:
    """The tests that need no compiled runtime."""
    install(session, "unit")
    session.run("pytest", "tests/unit", *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """ruff on everything, mypy --strict on the source."""
    install(session, "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")


@nox.session
def mutants(session: nox.Session) -> None:
    """Plant faults in scratch copies and show that the gate catches each (long)."""
    install(session, "unit")
    session.run("python", "-m", "proof", *session.posargs, env={"PYTHONPATH": "tests"})


@nox.session
def bochs(session: nox.Session) -> None:
    """Run the AVX-512 variants in Bochs (long)."""
    install(session, "unit")
    session.run("pytest", "-m", "bochs", "tests/emulators")
    for variant in VARIANTS:
        if "bochs" in variant.emulate:
            request = Request(("bochs",), strict=True)
            call(session, functools.partial(Commands.smoke, module=None, request=request), variant)


@nox.session
def reference(session: nox.Session) -> None:
    """Make the real model's reference values anew, with transformers."""
    session.install("-e", ".[reference]", *nox.project.dependency_groups(PYPROJECT, "torch"))
    session.run("llamaship", "reference", "model")
