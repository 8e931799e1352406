"""The benchmark's results on the terminal."""

from llamaship.artifacts.speeds import Case, Comparison, Results, Spread
from llamaship.cli.terminal import say, table

_NOT_RUN = "not run"


def show_speeds(results: Results) -> None:
    tokens = f"a prompt of {results.prompt_tokens} tokens, and {results.generated_tokens} generated"
    say(f"\n{results.cpu}, {results.threads} threads, {results.rounds} rounds: {tokens}")
    _show_cases(results)
    _show_memory(results)
    _show_ratios(results)
    if results.shared:
        say(f"\nShared CPUs: the speed of {results.shared[0].contestant} in generation")
        rows = ((one.label, str(one.of_best), str(one.of_native or "")) for one in results.shared)
        table(("case", "against the best number of threads", "against native"), rows)
    say("")
    for name, entrant in results.contestants.items():
        say(f"{name} is {entrant.about}")
    for name, why in results.not_run.items():
        say(f"Not timed: {name} {why}")
    for case in results.cases:
        for name, why in case.not_run.items():
            if name in results.contestants:
                say(f"Not timed: {name} in {case.label}: {why}")


def _show_cases(results: Results) -> None:
    names = list(results.contestants)
    say("\nTokens a second, and their share of the machine's limit")
    rows = ([case.label, *(_speed(case, name) for name in names)] for case in results.cases)
    table(["", *names], rows)
    if limit := results.limit("prompt"):
        say(
            f"The limit for prompts: {_billions(limit)} products a second, by {results.dot_product}"
        )
    if limit := results.limit("generation"):
        say(f"The limit for generation: {_billions(limit)} bytes a second, as libc reads them")


def _speed(case: Case, name: str) -> str:
    if name in case.not_run:
        return _NOT_RUN
    share = case.share_of_limit(name)
    return f"{case.speed(name):.0f} ({share.median:.0%})" if share else f"{case.speed(name):.0f}"


def _billions(rate: Spread) -> str:
    return f"{rate.median / 1e9:.0f} ({rate.low / 1e9:.0f} to {rate.high / 1e9:.0f}) billion"


def _show_memory(results: Results) -> None:
    names = list(results.contestants)
    rows = [
        [model, *(f"{peaks[name] / 1e6:.0f}" if name in peaks else _NOT_RUN for name in names)]
        for model, peaks in results.peak_memory.items()
        if peaks
    ]
    if rows:
        say("\nPeak resident memory in MB, with the mapped model")
        table(["", *names], rows)


def _show_ratios(results: Results) -> None:
    for name in dict.fromkeys(one.contestant for one in results.comparisons):
        own = [one for one in results.comparisons if one.contestant == name]
        say(f"\nThe speed of {name} over each other build's: the rounds' median and quartiles")
        labels = (case.label for case in results.cases)
        rows = ([label, *(str(one.ratios.get(label, _NOT_RUN)) for one in own)] for label in labels)
        table(["", *(one.baseline for one in own)], rows)
    if results.comparisons:
        say("\nAll cases together")
        header = "variant", "against", "cases", "geometric mean", "lowest", "in"
        table(header, map(_overall, results.comparisons))


def _overall(one: Comparison) -> list[str]:
    case, ratio = one.worst
    count = f"{len(one.ratios)} of {len(one.ratios) + len(one.not_run)}"
    return [one.contestant, one.baseline, count, str(one.geometric_mean), str(ratio), case]
