"""How well a model predicts plain English. docs/reference/gate.md has the calibration."""

from __future__ import annotations

from collections.abc import Sequence

# Its second half repeats its first, which only a model with a sound sense of position can use.
TEXT = (
    "Maria Lindqvist keeps a small bakery on Harbour Street. Every morning she bakes forty loaves "
    "of rye bread, two trays of cinnamon buns and one lemon cake. Her brother Tobias takes the "
    "bread to the school, the buns to the railway station and the cake to the old hotel. "
    "On Monday a visitor asked who keeps the small bakery on Harbour Street, and was told that it "
    "is Maria Lindqvist. He asked what she bakes every morning, and was told that she bakes forty "
    "loaves of rye bread, two trays of cinnamon buns and one lemon cake. Then he saw her brother "
    "Tobias take the bread to the school, the buns to the railway station and the cake to the old "
    "hotel."
)
MOST_TOKENS = 255
# In bits for each byte, so that tokenisers of any size compare.
LIMIT = 1.5


def score(surprises: Sequence[float], text_bytes: int) -> float:
    """Lower is better."""
    return sum(surprises) / text_bytes
