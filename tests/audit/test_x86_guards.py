"""Code that MSVC puts behind a variable. The stand-ins follow wmemcmp in the SDK's wchar.h."""

import pytest

from llamaship.audit.code import Code
from llamaship.audit.x86 import scan
from llamaship.audit.x86_guards import unguarded

VARIABLE = 0x9000
# cmp [rip + VARIABLE], eax; je past the end
SWITCH = bytes.fromhex("3905") + (VARIABLE - 0x1006).to_bytes(4, "little") + bytes.fromhex("7411")
# vmovdqu ymm0, [r10]; vpcmpeqw ymm1, ymm0, [r9]; vpmovmskb ecx, ymm1; vzeroupper
SEARCH = bytes.fromhex("c4c17e6f02 c4c17d7509 c5fdd7c9 c5f877")
SEARCH_USES = {"vmovdqu", "vpcmpeqw", "vpmovmskb", "vzeroupper"}
# vaddps ymm0, ymm0, ymm1
SUM = bytes.fromhex("c5fc58c1")
# mov [rip + VARIABLE], eax, in the second function
STORE = bytes.fromhex("8905") + (VARIABLE - 0x2006).to_bytes(4, "little")


@pytest.mark.parametrize(
    ("functions", "found"),
    [
        ([SWITCH + SEARCH], set()),
        ([SEARCH], SEARCH_USES),
        ([SWITCH + SEARCH + SUM], {"vaddps"}),
        ([SWITCH + SEARCH, STORE], SEARCH_USES),
        ([SWITCH + SEARCH, SEARCH], SEARCH_USES),
    ],
    ids=["switched off", "no switch", "other code", "a switch that is set", "another function"],
)
def test_only_the_sdks_search_passes_behind_a_switch_that_nothing_sets(functions, found):
    runs = [(0x1000 * number, body + b"\xc3") for number, body in enumerate(functions, 1)]
    code = Code(runs, [], holds_data=True)
    assert {use.mnemonic for use in unguarded(code, scan(code)) if use.flags} == found
