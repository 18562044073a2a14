"""From a site's rows to its features on an agreed grid."""

from tasks.binning.columns import columns_by_role, spec_columns
from tasks.binning.site_rows import SiteRows
from tasks.binning.tally import Binned, group_rows, tally_query, tally_rows

__all__ = [
    "Binned",
    "SiteRows",
    "columns_by_role",
    "group_rows",
    "spec_columns",
    "tally_query",
    "tally_rows",
]
