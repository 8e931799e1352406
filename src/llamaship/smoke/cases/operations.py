"""ggml's operations, by the names in its header."""

import re
from pathlib import Path

_OPERATION = re.compile(r"^\s+GGML_(?:UNARY_|GLU_)?OP_(\w+)(?: = 0)?,", re.M)
# Names in ggml's lists that are no computation of a model, and those of training.
_NOT_INFERENCE = re.compile(
    r"NONE|COUNT|UNARY|GLU|POOL_(MAX|AVG|COUNT)|VIEW|RESHAPE|PERMUTE|TRANSPOSE|SLEEP"
    r"|MAP_.*|CUSTOM|.*_BACK|OPT_STEP_.*|CROSS_ENTROPY_LOSS|COUNT_EQUAL"
)
# No model of llama.cpp's uses these, and some commits have no test of them.
UNUSED = frozenset(
    {
        "ADD1",
        "ADD_REL_POS",
        "DIAG_MASK_INF",
        "DIAG_MASK_ZERO",
        "GET_REL_POS",
        "WIN_PART",
        "WIN_UNPART",
    }
)


def operations_in(header: Path) -> list[str]:
    names = _OPERATION.findall(header.read_text("utf-8"))
    return sorted({name for name in names if not _NOT_INFERENCE.fullmatch(name)})
