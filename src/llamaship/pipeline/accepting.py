"""Takes into the project what stops a release and is the commit's own doing."""

import math
from collections.abc import Sequence

from llamaship.artifacts.evidence import OF_THE_COMMIT, Result
from llamaship.config.accepted import Accepted, Fault, model_of
from llamaship.pipeline.setbacks import Setbacks
from llamaship.smoke.cases.case import worst_share


def with_failures(
    accepted: Accepted, failures: Sequence[Result], tree: str, reason: str
) -> tuple[Accepted, list[str]]:
    """Returns it with those of them that are the commit's, and a line for each that is added."""
    by_model: dict[str, list[Result]] = {}
    for failure in failures:
        if failure.group == OF_THE_COMMIT:
            by_model.setdefault(model_of(failure.case), []).append(failure)
    faults = {}
    for model, own in by_model.items():
        share = worst_share(own)
        error = float(f"{share:.3g}") if math.isfinite(share) else None
        faults[model] = Fault(reason=reason, tree=tree, error=error)
    types = {str(f.weight_type): reason for f in failures if f.case == "coverage"}
    operations = {f.case.partition("/")[2]: reason for f in failures if f.group == "coverage"}
    lines = [f"the commit's fault in {model}" for model in faults]
    lines += [f"that no case covers {name}" for name in (*types, *operations)]
    update = {
        "faults": accepted.faults | faults,
        "untested_types": accepted.untested_types | types,
        "untested_operations": accepted.untested_operations | operations,
    }
    return accepted.model_copy(update=update), lines


def with_setbacks(accepted: Accepted, setbacks: Setbacks, tree: str, reason: str) -> Accepted:
    update = {"traits": accepted.traits | dict.fromkeys(setbacks.traits, reason)}
    if setbacks.losses:
        # Those of earlier trees have lapsed.
        update["fewer_cases"] = {tree: reason}
    return accepted.model_copy(update=update)
