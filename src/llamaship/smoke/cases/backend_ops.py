"""Upstream's `test-backend-ops`: a case for each of ggml's operations, against a plainer module."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from llamaship.artifacts.evidence import BACKEND_OPS, Result, Skip
from llamaship.cache import file_hash
from llamaship.loader._load.steps import step
from llamaship.smoke.cases.case import Case, short_digest
from llamaship.smoke.cases.operations import UNUSED, operations_in

HEADER = "include/ggml.h"
# These cases take hours, and run only if a pattern starts with this.
ALL = f"all-{BACKEND_OPS}"
_HOURS = 6 * 3600


def case_name(operation: str) -> str:
    return f"{BACKEND_OPS}/{operation}"


@dataclass(frozen=True)
class OperationTests:
    library: Path
    # The staged runtime.
    tree: Path
    # The module to compare with. The platform's first is compared with its own plain paths.
    plain: Path
    waivers: Mapping[str, str]
    on_gpu: bool
    # By the start of a test's name: the commit's trait that fails it.
    excused: Mapping[str, str] = field(default_factory=dict)

    def cases(self, *, every_test: bool) -> Iterator[Case]:
        basis = short_digest(file_hash(self.plain), file_hash(self.library))
        for operation in operations_in(self.tree / HEADER):
            yield self._case(operation, basis, every_test)

    def _case(self, operation: str, basis: str, every_test: bool) -> Case:
        # Where it came from, a library may not be allowed to run.
        library = self.tree / "lib" / f"{BACKEND_OPS}.bin"

        def place(path: Path) -> None:
            shutil.copyfile(self.library, path)

        def judge(case: Case, replies: Sequence[bytes]) -> Iterator[Result]:
            counts, *failures = replies[0].decode(errors="replace").splitlines()
            for start, trait in self.excused.items():
                if any(failure.startswith(start) for failure in failures):
                    yield case.result(skipped=f"{Skip.KNOWN_LIMIT}{trait}")
            failures = [line for line in failures if not line.startswith(tuple(self.excused))]
            yield self._result(case, operation, counts, failures)

        # A driver may compile a kernel for each test.
        usual_limit = 360 if self.on_gpu else 60
        return Case(
            group=BACKEND_OPS,
            name=f"{ALL}/{operation}" if every_test else case_name(operation),
            steps=[step("operation", f"{library}\0{self.plain}\0{operation}", int(every_test))],
            judge=judge,
            time_limit=_HOURS if every_test else usual_limit,
            computes=False,
            basis=basis,
            files={library: place},
            plain=self.plain,
        )

    def _result(self, case: Case, operation: str, counts: str, failures: Sequence[str]) -> Result:
        written, ran = map(int, counts.split())
        waivers = dict.fromkeys(UNUSED, "llama.cpp neither uses nor tests it") | dict(self.waivers)
        if not written and operation in waivers:
            return case.result(skipped=f"{Skip.WAIVED}{waivers[operation]}")
        if not written:
            problem = "no case runs this operation of the commit's"
            return case.result(group="coverage", problem=problem)
        if not ran:
            return case.result(skipped=f"{Skip.UNSUPPORTED}kernel for this operation")
        reference = self.plain.stem.rpartition("ggml-cpu-")[2]
        text = f"{ran} of {written} tests"
        if not failures:
            return case.result(reference=reference, text=text)
        problem = f"{len(failures)} of {ran} tests differ from {reference}, first {failures[0]}"
        return case.result(problem=problem.strip(), reference=reference, text=text)
