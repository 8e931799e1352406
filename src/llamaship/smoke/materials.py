"""What the gate runs and compares with. It is the same for each variant of a platform."""

import dataclasses
import functools
import json
from collections.abc import Iterator
from pathlib import Path

from llamaship.artifacts.component import Component
from llamaship.artifacts.descriptors import roles
from llamaship.artifacts.manifest import Scope
from llamaship.builder.builder import Builder
from llamaship.builder.jobs import Job
from llamaship.builder.tree.features import FEATURES
from llamaship.cache import digest
from llamaship.config.accepted import model_of
from llamaship.smoke.architectures.making import has_architectures, make_architectures
from llamaship.smoke.architectures.models import Architectures
from llamaship.smoke.bundle import (
    TOKENISERS,
    TestBundle,
    bundled_answers,
    bundled_architectures,
    bundled_file,
    bundled_models,
    bundled_rules,
    operation_tests_file,
)
from llamaship.smoke.canaries.arithmetic import Arithmetic
from llamaship.smoke.canaries.catalogue import WEIGHT_TYPES
from llamaship.smoke.canaries.models import TestModels, make_models
from llamaship.smoke.cases.backend_ops import HEADER
from llamaship.smoke.cases.case import Case
from llamaship.smoke.cases.operations import operations_in
from llamaship.smoke.cases.real import real_cases
from llamaship.smoke.cases.real_model import real_model
from llamaship.smoke.cases.tokenisers import pack_samples, tokeniser_cases
from llamaship.smoke.commit.cases import canary_cases
from llamaship.smoke.commit.plain import Answer, plain_answer
from llamaship.smoke.commit.traits import find_arithmetic, traits_in
from llamaship.smoke.rules import Rules, rules_of
from llamaship.smoke.run import required_cases
from llamaship.smoke.thresholds import CPU
from llamaship.source import tree_with

_TRAITS = "traits"


def gate_jobs(builder: Builder) -> list[Job]:
    """What a gate will compile for itself."""
    if builder.base:
        return []
    is_known = has_architectures(builder) and builder.cache.has(_TRAITS, _traits_key(builder))
    plain = () if is_known or not _is_local(builder) else builder.reference_jobs
    return [*plain, *builder.operation_test_jobs]


def _is_local(builder: Builder) -> bool:
    return builder.platform == builder.project.local_platform()


def _traits_key(builder: Builder) -> str:
    rules = rules_of(builder.project)
    return digest(rules.tree, rules.code, rules.audio.embeddings)[:16]


class Materials:
    """They are made from the pin or, for a builder with a base, taken from that release."""

    def __init__(self, builder: Builder, core: Component) -> None:
        self._builder = builder
        self._base = builder.base
        self._project = builder.project
        self._cache = builder.cache
        self._core = core

    @functools.cached_property
    def _local(self) -> Builder:
        """What needs a runtime to make is the same for every platform, so this machine's does."""
        if _is_local(self._builder):
            return self._builder
        return Builder(self._project.for_platform(), self._cache)

    @functools.cached_property
    def models(self) -> TestModels:
        if self._base:
            return bundled_models(self._base, self._cache)
        local = self._local
        core = self._core if local is self._builder else local.core
        runner = roles(local.project, local.platform)["runner"]

        def source() -> Path:
            return tree_with("gguf-py/gguf", local.source(), self._cache)

        return make_models(core, runner, self._project.source.built_tree, source, self._cache)

    @functools.cached_property
    def architectures(self) -> Architectures:
        if self._base:
            return bundled_architectures(self._base)
        return make_architectures(self._local)

    @functools.cached_property
    def operation_tests(self) -> Path | None:
        if self._base:
            name = operation_tests_file(self._builder.platform.name)
            return bundled_file(self._base, name)
        return self._builder.backend_ops() if self._builder.operation_test_jobs else None

    @functools.cached_property
    def tokenisers(self) -> Path | None:
        if self._base:
            return bundled_file(self._base, TOKENISERS)
        return pack_samples(self._builder)

    @functools.cached_property
    def real_model(self) -> Path:
        return real_model(self._project.model, self._cache)

    @functools.cached_property
    def rules(self) -> Rules:
        rules = rules_of(self._project)
        if self._base:
            theirs = bundled_rules(self._base)
            return rules.model_copy(update={"lacks": theirs.lacks, "arithmetic": theirs.arithmetic})
        lacks = [row.name for row in FEATURES if row.name not in self._builder.facts.has]
        rules = rules.model_copy(update={"lacks": lacks})
        return rules.model_copy(update={"arithmetic": self._arithmetic(rules)})

    def _arithmetic(self, rules: Rules) -> Arithmetic:
        def make(entry: Path) -> None:
            self._local.reference()
            cases = functools.partial(canary_cases, self.models, rules)
            with self._cache.progress.task("find the commit's traits"):
                ask = functools.partial(plain_answer, self._local)
                found = find_arithmetic(self._builder.source(), cases, ask)
            (entry / "found.json").write_text(json.dumps(dataclasses.asdict(found)))

        entry = self._cache.entry(_TRAITS, _traits_key(self._builder), make)
        return Arithmetic(**json.loads((entry / "found.json").read_bytes()))

    def plain_answer(self, case: Case) -> Answer | None:
        if self._base:
            return bundled_answers(self._base).get(case.name)
        return plain_answer(self._local, case)

    @property
    def required_cases(self) -> list[str]:
        header = self._core.files[HEADER].path
        operations = operations_in(header) if self.operation_tests else []
        return required_cases(self.models, self.architectures, operations, self.rules)

    @property
    def scope(self) -> Scope:
        if self._base:
            return self._base.manifest.scope
        rules = self.rules
        accepted = {model: rules.accepted[model].reason for model in self._accepted_faults}
        return Scope(
            gate_cases=self.required_cases,
            traits=traits_in(rules.arithmetic),
            accepted_faults=accepted,
            left_out=self._left_out,
        )

    @property
    def _left_out(self) -> list[str]:
        waived = self._project.matrix.gate.waived_tests
        lines = self._builder.facts.losses
        lines += [f"upstream's {test}, since {reason}" for test, reason in waived.items()]
        if types := [name for name in WEIGHT_TYPES if name not in self.models.types]:
            lines.append(f"the weight types {', '.join(types)}")
        return lines

    @functools.cached_property
    def _accepted_answers(self) -> dict[str, tuple[Case, Answer]]:
        def cases() -> Iterator[Case]:
            rules = self.rules
            yield from canary_cases(self.models, rules, rules.arithmetic)
            yield from real_cases(self.real_model, rules.model, rules.model_reference, CPU)
            if self.tokenisers:
                yield from tokeniser_cases(self.tokenisers, self._cache.root / "stages")

        wanted = [case for case in cases() if model_of(case.name) in self.rules.accepted]
        answers = ((case, self.plain_answer(case)) for case in wanted)
        return {case.name: (case, answer) for case, answer in answers if answer}

    @property
    def _accepted_faults(self) -> list[str]:
        """The test models in which this commit still has a fault that was accepted."""
        faulty = (
            model_of(name)
            for name, (case, (replies, problem)) in self._accepted_answers.items()
            if problem or any(result.problem for result in case.judge(case, replies))
        )
        return list(dict.fromkeys(faulty))

    @property
    def bundle(self) -> TestBundle:
        return TestBundle(
            platform=self._builder.platform.name,
            rules=self.rules,
            models=self.models,
            architectures=self.architectures,
            operation_tests=self.operation_tests,
            tokenisers=self.tokenisers,
            real_model=self.real_model,
            answers={name: answer for name, (_, answer) in self._accepted_answers.items()},
        )
