"""What keeps small cells from a page's readers: hiding, or differential privacy."""

from tasks.privacy.differential.budget import check_private, check_private_grid, describe
from tasks.privacy.differential.release import Noisy, noisy_sum
from tasks.privacy.suppression.hiding import Shown, hide
from tasks.privacy.suppression.notes import left_out_notes
from tasks.privacy.suppression.pooled import Pooled

__all__ = [
    "Noisy",
    "Pooled",
    "Shown",
    "check_private",
    "check_private_grid",
    "describe",
    "hide",
    "left_out_notes",
    "noisy_sum",
]
