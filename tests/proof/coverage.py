"""Which functions of a shipped x86-64 module the gate enters. It needs no special build."""

import argparse
import re
from pathlib import Path

from llamaship.builder.builder import Builder
from llamaship.cache import Cache
from llamaship.cli.terminal import TerminalProgress
from llamaship.config.project import load_project
from proof.bench import bench_for

# Why inference does not reach a function, model-labelled by its name. All others count as missed.
KINDS = {
    "training": r"_back\b|_back_|opt_step|cross_entropy|count_equal|out_prod|log_soft_max|_unroll",
    "callbacks of other programs": r"_custom|sleep",
    "operations that llama.cpp never uses": r"forward_(add1|\w+_rel_pos|win_\w+)$",
    # A product with one token never comes to tinyBLAS, and nothing calls the last.
    "code that no input reaches": r"tinyBLAS<.*gemm<4, 1,|^ggml_vec_dot_f16$",
    "plain twins of x86 kernels": r"_generic$",
    "layouts for other CPUs": (
        r"gem[mv]_\w+_(4x4|4x8|8x4|16x1)_|block_\w+, (4l?, 4|8l?, 4|4l?, 8)|_4_bl|_4x4$|mat_t<4l"
        # Upstream repacks Q5_K and Q6_K only for ARM, and Q2_K only for AVX-512. We leave Q4_K.
        r"|block_q[2456]_K, 8l|gem[mv]_q[2456]_K_|repack_q[2456]_K"
    ),
    "calls for programs, not for models": (
        r"ggml_(new|[gs]et)_[if]32|numa|graph_plan_|_with_ctx|set_use_ref|threadpool_(pause|resume)"
    ),
    "destructors of objects that last": r"::~",
    "quantising weights": r"^quantize_row_(?!q8_[01K])",
}


def kind_of(name):
    return next((kind for kind, pattern in KINDS.items() if re.search(pattern, name)), None)


def entered(builder, variant):
    """Each function's name, and whether the whole gate entered it."""
    with bench_for(builder, variant) as bench:
        functions = bench.functions()
        groups = bench.reached([function.address for function in functions])
    return [(function.name, bool(groups[function.address])) for function in functions]


def report(functions):
    left = {}
    for name, reached in sorted(functions):
        if not reached:
            left.setdefault(kind_of(name) or "missed", []).append(name)
    for kind, names in left.items():
        print(f"\n{kind}: {len(names)}", *names, sep="\n  ")
    count = sum(reached for _, reached in functions)
    share = count / (count + len(left.get("missed", ())))
    print(f"\nThe gate enters {count} of {len(functions)} functions,")
    print(f"which is {share:.0%} of those that inference may reach.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("nox -s coverage --")
    parser.add_argument("--variant", default="avx2")
    project = load_project(Path("build_matrix.yaml")).for_platform()
    (variant,) = project.select([parser.parse_args().variant])
    report(entered(Builder(project, Cache.of_user(TerminalProgress())), variant))
