# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "nox>=2025.5.1",
#     "auditwheel>=6.8,<7",
#     "capstone==6.0.0a11",
#     "dulwich>=1.2,<2",
#     "filelock>=3.20",
#     "gguf>=0.19",
#     "huggingface_hub>=1.0",
#     "iced-x86>=1.21,<2; platform_machine not in 'aarch64 arm64 ARM64'",
#     "jinja2>=3.1",
#     "lief>=1,<2",
#     "numpy>=2.0",
#     "packageurl-python>=0.17.5,<0.18",
#     "packaging>=24.2",
#     "pip>=23.2",
#     "platformdirs>=4",
#     "psutil>=6",
#     "py-rattler>=0.30,<0.31",
#     "pydantic>=2.10,<3",
#     "pyelftools>=0.32",
#     "pyproject-metadata>=0.9",
#     "PyYAML>=6.0.1",
#     "requests>=2.32",
#     "rich>=14",
#     "safetensors>=0.5",
#     "tomli-w>=1.1",
#     "zstandard>=0.23",
# ]
# ///
"""Sessions come from build_matrix.yaml. Nox itself installs what is listed above."""

import argparse
import functools
import logging
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import nox

sys.path.insert(0, str(Path(__file__).parent / "src"))

from llamaship.cache import Cache
from llamaship.cli.building import Building
from llamaship.cli.commands import build as build_command
from llamaship.cli.commands import release as release_command
from llamaship.cli.main import exit_status
from llamaship.cli.options import add_build_options, project_of
from llamaship.cli.terminal import say
from llamaship.config.document import Document
from llamaship.config.pins import ToolchainPin
from llamaship.config.project import Project
from llamaship.config.variants import Variant
from llamaship.progress import Progress
from llamaship.toolchain import install_toolchain

# What follows `--`. It is read now, as the platform decides which sessions there are.
PARSER = argparse.ArgumentParser("nox --", allow_abbrev=False, add_help=False)
add_build_options(PARSER)
release_command.add_contents(PARSER)
build_command.add_shard(PARSER)
PARSER.set_defaults(matrix=Path("build_matrix.yaml"))
POSARGS = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
OPTIONS, _ = PARSER.parse_known_args(POSARGS)


@functools.cache
def project() -> Project:
    return project_of(OPTIONS).for_platform(OPTIONS.platform)


@functools.cache
def building_for(gpu_variants: tuple[str, ...]) -> Building:
    """Sessions share it, so that each check runs once."""
    return Building(OPTIONS, gpu_variants)


if status := exit_status(project):
    sys.exit(status)

# Nox turns on every library's debug log.
logging.getLogger("nox").setLevel(logging.getLogger("nox").getEffectiveLevel())
logging.getLogger().setLevel(logging.WARNING)

PYPROJECT = nox.project.load_toml("pyproject.toml")
# A file stays with one worker, so that its fixtures are made once. `-- -n 0` runs in one process.
TWO_WORKERS = ("-n", "2", "--dist", "loadfile")
RUNNERS = (
    *("x86_64-manylinux_2_39", "aarch64-manylinux_2_39", "x86_64-pc-windows-msvc"),
    *("aarch64-pc-windows-msvc", "aarch64-apple-darwin", "x86_64-apple-darwin"),
)
VARIANTS = project().buildable(project().platform)
each_variant = nox.parametrize(
    "variant",
    [
        nox.param(v, id=v.name, tags=[v.name, "gpu" if v.gpu else "all", *["quick"] * v.quick])
        for v in VARIANTS
    ],
)
packaged: list[Variant] = []

# As one session, its steps overlap.
nox.options.sessions = ["dist"]
nox.options.stop_on_first_error = True
nox.options.reuse_venv = "yes"
nox.options.default_venv_backend = "uv|virtualenv"


def call(session: nox.Session, step: Callable[..., object], *variants: Variant) -> None:
    """Calls `step(building, *variants)`, with GPU variants narrowed by what follows `--`."""
    # Now that the options are known to be meant for a build, a misspelt one is an error.
    PARSER.parse_args(session.posargs)

    def action() -> None:
        building = building_for(tuple(variant.name for variant in variants if variant.gpu))
        step(building, *(building.project.variants[variant.name] for variant in variants))

    status = exit_status(action)
    if status == 130:
        raise KeyboardInterrupt
    if status:
        session.error("see above")


def require_audit(building: Building, variant: Variant) -> None:
    building.require_passes([building.pipeline.audit(variant)])
    say(f"{variant.name} and the core: no violation")


def require_checks(building: Building, variant: Variant) -> None:
    verdict = building.pipeline.check(variant)
    building.require_passes([verdict])
    say(f"{variant.name} is {verdict.status}: {verdict.reason}")


def install(session: nox.Session, group: str) -> None:
    session.install("-e", ".", *nox.project.dependency_groups(PYPROJECT, group))


def run_tests(session: nox.Session, group: str, *options: str) -> None:
    install(session, group)
    # Container images often set it. Each Python that a test starts would compile all its imports.
    session.env["PYTHONDONTWRITEBYTECODE"] = None
    session.run("pytest", *options, *session.posargs)


@nox.session(python=False, tags=["build"])
@each_variant
def build(session: nox.Session, variant: Variant) -> None:
    """Compile the core and this module."""
    call(session, functools.partial(build_command.build, shard=OPTIONS.share), variant)


@nox.session(python=False, tags=["audit"])
@each_variant
def audit(session: nox.Session, variant: Variant) -> None:
    """Check their instructions and linking."""
    call(session, require_audit, variant)


@nox.session(python=False, tags=["smoke"])
@each_variant
def smoke(session: nox.Session, variant: Variant) -> None:
    """Run the gibberish gate."""
    call(session, require_checks, variant)


@nox.session(python=False, tags=["package"])
@each_variant
def package(session: nox.Session, variant: Variant) -> None:
    """Put this variant into this run's dist/."""
    call(session, require_checks, variant)
    packaged.append(variant)
    session.notify("dist")


@nox.session(python=False)
def tools(session: nox.Session) -> None:
    """Put upstream's server, CLI, bench and quantize into this run's dist/."""
    OPTIONS.tools = True
    session.notify("dist")


@nox.session(python=False)
def dist(session: nox.Session) -> None:
    """Write dist/ for the variants that this run packaged, or else for the quick set."""

    def release(building: Building, *chosen: Variant) -> None:
        release_command.release(building, chosen or project().select(), OPTIONS)

    call(session, release, *packaged)


def llamaship(session: nox.Session, command: str, *rest: str | Path) -> None:
    source = {"PYTHONPATH": str(Path("src").absolute())}
    words = [command, "--matrix", OPTIONS.matrix, *rest]
    session.run(sys.executable, "-m", "llamaship", *words, env=source, external=True)


@nox.session(python=False)
def reproduce(session: nox.Session) -> None:
    """Make a release twice, with no cache, and compare the wheels and archives (long)."""
    llamaship(session, "reproduce", *session.posargs)


@nox.session
def cibuildwheel(session: nox.Session) -> None:
    """Make the wheels of dist/ again with cibuildwheel, and test them on each Python."""
    from llamaship.ci.wheels import NO_ENGINE, container_engine

    platform = project().platform
    if platform.os == "linux" and not container_engine():
        session.skip(NO_ENGINE)
    session.install("-e", ".[ci]")
    parts = OPTIONS.dist or project().root / "dist"
    options = "--matrix", OPTIONS.matrix, "--platform", platform.name, "--parts", parts
    session.run("llamaship", "wheels", *options)


@nox.session
def tests(session: nox.Session) -> None:
    """All tests but the long ones. Builds the quick set if the cache lacks it."""
    run_tests(session, "tests", *TWO_WORKERS)


@nox.session
def unit(session: nox.Session) -> None:
    """The tests that need no compiler and nothing compiled."""
    with tempfile.TemporaryDirectory() as empty:
        # A test that does need a toolchain fails at once, instead of fetching it.
        session.env["LLAMASHIP_CACHE"] = empty
        session.env["LLAMASHIP_CONDA_CHANNEL"] = Path(empty).as_uri()
        run_tests(session, "unit", "-m", "unit and not installs", *TWO_WORKERS)


@nox.session
def lint(session: nox.Session) -> None:
    """ruff on everything, mypy and the layers on the source, and the workflows' and C's linters."""
    install(session, "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports")
    session.run("zizmor", "--offline", "--persona", "pedantic", ".")
    pin = Document(Path(".ci/toolchain-lint.yaml")).validate(ToolchainPin)
    tools = install_toolchain(pin, Cache.of_user(Progress())).bin
    session.run(tools / "actionlint", "-shellcheck", tools / "shellcheck", external=True)
    session.run("python", ".ci/lint_native.py", tools)


@nox.session
def requirements(session: nox.Session) -> None:
    """Write requirements.lock, from which the workflows install. `-- --upgrade` renews it."""
    session.install("uv")
    # For every Python that llamaship runs on, though the workflows have one.
    oldest = "--python-version=3.11"
    wanted = "pyproject.toml", "--extra=ci", "--group=backend", "--universal", oldest
    python = "--python-version=3.12"
    form = "--generate-hashes", "--no-header", "--no-annotate", "--output-file=requirements.lock"
    session.run("uv", "pip", "compile", "--quiet", *wanted, *form, *session.posargs)
    for runner in RUNNERS:
        # No runner is to compile a dependency.
        where = python, f"--python-platform={runner}", f"--target={session.create_tmp()}"
        trial = "--quiet", "--dry-run", "--only-binary=:all:", "--requirement=requirements.lock"
        session.run(
            "uv", "pip", "install", *trial, *where, env={"MACOSX_DEPLOYMENT_TARGET": "15.0"}
        )


@nox.session
def mutants(session: nox.Session) -> None:
    """Plant faults in scratch copies and show that the gate catches each (long)."""
    install(session, "unit")
    session.run("python", "-m", "proof", *session.posargs, env={"PYTHONPATH": "tests"})


@nox.session
def pins(session: nox.Session) -> None:
    """Release the llama.cpp of ten releases of bindings, or of those named (long)."""
    session.install("-e", ".")
    session.run("python", "-m", "pins", *session.posargs, env={"PYTHONPATH": "tests"})


@nox.session
def coverage(session: nox.Session) -> None:
    """List the functions of a CPU module that the gate does not enter."""
    install(session, "unit")
    session.run("python", "-m", "proof.coverage", *session.posargs, env={"PYTHONPATH": "tests"})


@nox.session
def platforms(session: nox.Session) -> None:
    """Build for arm64, Windows, musl and, with Zig, macOS, and run what can run here (long)."""
    run_tests(session, "tests", "-m", "platforms")


@nox.session
def gpus(session: nox.Session) -> None:
    """Build ROCm, and CUDA and Vulkan for arm64, and run each as far as can be here (long)."""
    run_tests(session, "tests", "-m", "gpus")


@nox.session
def bindings(session: nox.Session) -> None:
    """Run published bindings. Needs Go, Rust, Node, g++, CMake and libclang (long)."""
    run_tests(session, "tests", "-m", "bindings")


@nox.session
def figures(session: nox.Session) -> None:
    """Measure the import, the choice and the wheels of dist/. Needs a quiet machine."""
    session.install("-e", ".")
    session.run("python", "-m", "figures", *session.posargs, env={"PYTHONPATH": "tests"})


@nox.session
def statuses(session: nox.Session) -> None:
    """Write the manual's table of what has run, from the releases in the folders after `--`."""
    session.install("-e", ".")
    session.run("python", "-m", "figures.platforms", *session.posargs, env={"PYTHONPATH": "tests"})


@nox.session
def long(session: nox.Session) -> None:
    """The tests that build Vulkan, the tools or a second core, or fetch CUDA (long)."""
    run_tests(session, "tests", "-m", "long")


@nox.session
def sanitisers(session: nox.Session) -> None:
    """Run the choice, the shim and our threads under GCC's sanitisers (long)."""
    run_tests(session, "tests", "-m", "sanitisers")


@nox.session
def bochs(session: nox.Session) -> None:
    """Run the AVX-512 variants in Bochs (long)."""
    run_tests(session, "unit", "-m", "bochs")
    for variant in VARIANTS:
        if "bochs" in variant.emulate:
            llamaship(session, "smoke", "--variant", variant.name, "--on", "bochs")


@nox.session
def reference(session: nox.Session) -> None:
    """Make the real model's reference values anew, with transformers."""
    session.install("-e", ".[reference]", *nox.project.dependency_groups(PYPROJECT, "torch"))
    session.run("llamaship", "reference", "model")
