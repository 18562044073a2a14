"""From a site's rows to its features on an agreed grid."""

from tasks.binning.columns import columns_by_role, spec_columns
from tasks.binning.scan import Scan
from tasks.binning.tally import tally_query, tally_rows

__all__ = ["Scan", "columns_by_role", "spec_columns", "tally_query", "tally_rows"]
