"""Finds the public surface in the code. Each function yields lines of public-surface.txt.

None of them imports a private name, so they describe any release.
"""

import argparse
import ast
import importlib
import inspect
import re
import runpy
import sys
import textwrap
from pathlib import Path
from unittest import mock

import yaml

import llamaship
from llamaship import loader

SOURCE = Path(llamaship.__file__).parent


class _Parsing(BaseException):
    """Carries a parser out of the program that has made it."""


def _parser(module, *arguments):
    def stop(parser, *_):
        raise _Parsing(parser)

    with (
        mock.patch.object(argparse.ArgumentParser, "parse_known_args", stop),
        mock.patch.object(sys, "argv", [module, *arguments]),
    ):
        try:
            runpy.run_module(module, run_name="__main__")
        except _Parsing as parsing:
            return parsing.args[0]
    raise AssertionError(f"{module} parses no arguments")


def _subcommands(parser):
    return next(a.choices for a in parser._actions if isinstance(a, argparse._SubParsersAction))


def _arguments(command, parser):
    for action in parser._actions:
        if isinstance(action, argparse._HelpAction | argparse._SubParsersAction):
            continue
        words = [command, *action.option_strings]
        if action.nargs != 0:
            words.append(f"{{{','.join(action.choices)}}}" if action.choices else "VALUE")
        if action.required:
            words.append("required")
        if isinstance(action, argparse._AppendAction):
            words.append("repeatable")
        if action.nargs != 0 and action.default:
            words.append(f"default={action.default}")
        yield " ".join(words)


def commands():
    for program, module in (("llamaship", "llamaship"), ("llama-runtime", "llamaship.loader")):
        yield from _arguments(program, _parser(module))
        for name in _subcommands(_parser(module)):
            yield f"{program} {name}"
            # A command's arguments may be added only once it is asked for.
            yield from _arguments(f"{program} {name}", _subcommands(_parser(module, name))[name])


def _python_source():
    return "".join(path.read_text(encoding="utf-8") for path in SOURCE.rglob("*.py"))


def variables():
    text = _python_source()
    yield from re.findall(r'"(LLAMASHIP_[A-Z_]+)"', text)
    text += "".join(path.read_text("utf-8") for path in SOURCE.glob("native/core/choice/**/*.cpp"))
    for name in re.findall(r'\b(?:setting|forced|seconds_in)\("([A-Z_]+)"', text):
        yield f"LLAMA_RUNTIME_{name}"
    for path in SOURCE.glob("native/**/*.cmake"):
        for name in re.findall(r'"\$\{SHIP_PACKAGE\}_(\w+)" variable', path.read_text("utf-8")):
            yield f"LLAMA_RUNTIME_{name}"


def names_in_capitals():
    """Every variable of another program that we read or set is among them."""
    return set(re.findall(r'"([A-Z][A-Z0-9_]+)"', _python_source()))


def _signature(function):
    signature = inspect.signature(function)
    parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    return str(inspect.Signature(parameters))


def _members(kind):
    methods = {name for name, value in vars(kind).items() if inspect.isfunction(value)}
    # `load` alone makes a Runtime.
    special = {"__enter__", "__exit__"} | (set() if kind is loader.Runtime else {"__init__"})
    for name in methods:
        if name in special or not name.startswith("_"):
            yield name + _signature(getattr(kind, name))
    source = textwrap.dedent(inspect.getsource(kind))
    assigned = {
        node.attr
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if ast.unparse(node.value) == "self"
    }
    yield from (name for name in (assigned | vars(kind).keys()) - methods if name[0] != "_")


def python_names():
    for name in loader.__all__:
        value = getattr(loader, name)
        if inspect.isclass(value):
            yield f"llama_runtime.{name}({', '.join(base.__name__ for base in value.__bases__)})"
            yield from (f"llama_runtime.{name}.{member}" for member in _members(value))
        else:
            yield f"llama_runtime.{name}{_signature(value) if callable(value) else ''}"
    for path in SOURCE.glob("loader/[!_]*.py"):
        yield f"llama_runtime.{path.stem}"
    # Importing it would load a runtime.
    auto = Path(importlib.util.find_spec("llamaship.loader.auto").origin)
    for node in ast.parse(auto.read_bytes()).body:
        for target in getattr(node, "targets", [node]):
            name = getattr(target, "id", None) or getattr(target, "name", "_")
            if name[0] != "_" and name != "TYPE_CHECKING":
                yield f"llama_runtime.auto.{name}"


def header():
    text = (SOURCE / "native" / "core" / "lrt.h").read_text(encoding="utf-8")
    yield from (f"option {name}" for name in re.findall(r"(?m)^ \*   (\w+)  ", text))
    text = re.sub(r"(?s)/\*.*?\*/", "", text)
    yield from re.findall(r"LRT_\w+ = -?\w+", text)
    for declaration in re.findall(r"(?m)^(?:LRT_API |(?=typedef ))([^;]+);", text):
        yield " ".join(declaration.split())


def linking(files):
    """`files` are the core's, by their paths."""
    for path, data in files.items():
        if path.endswith(".pc"):
            yield f"pkg-config {Path(path).stem}"
        if path.endswith("-config.cmake"):
            text = data.decode()
            yield f"find_package {Path(path).stem.removesuffix('-config')}"
            yield from (f"target {name}" for name in re.findall(r"add_library\((\S+)", text))
            yield from (f"variable {name}" for name in re.findall(r"\bset\(([^_]\S+)", text))


def recipe_options():
    for path in SOURCE.glob("native/*/*.cmake"):
        yield from re.findall(r"(?m)^option\((\w+)", path.read_text(encoding="utf-8"))


def workflows(repository):
    action = yaml.safe_load((repository / "action.yml").read_bytes())
    files = {p.name: yaml.safe_load(p.read_bytes()) for p in repository.glob(".github/workflows/*")}
    matrix = files["matrix.yml"]
    # To YAML 1.1, `on` is true.
    calls = {name: workflow[True].get("workflow_call") for name, workflow in files.items()}
    for file, declared in [("action.yml", action), *(item for item in calls.items() if item[1])]:
        for name, entry in declared["inputs"].items():
            how = "required" if entry.get("required") else f"default={entry.get('default')!r}"
            yield f"{file} input {name} {how}"
        yield from (f"{file} output {name}" for name in declared.get("outputs", {}))
        yield from (f"{file} secret {name}" for name in declared.get("secrets", {}))
    last_job = list(matrix["jobs"].values())[-1]
    for step in last_job["steps"]:
        if step.get("uses", "").startswith("actions/upload-artifact") and "if" not in step:
            yield f"matrix.yml artifact {step['with']['name']}"


def json_keys(documents):
    """`documents` are objects or lists of objects, by where they come from."""
    for origin, document in documents.items():
        for one in document if isinstance(document, list) else [document]:
            yield from (f"{origin}: {key}" for key in one)
