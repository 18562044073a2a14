"""What keeps small cells from a page's readers: hiding, or differential privacy."""

from tasks.privacy.budget import check_private, check_private_grid, describe
from tasks.privacy.hiding import Shown, hide
from tasks.privacy.notes import left_out_notes
from tasks.privacy.pooled import Pooled
from tasks.privacy.release import Noisy, noisy_sum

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
