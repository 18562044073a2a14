"""What a run's readers get: pages, tables, figures and images."""

from tasks.page.basemap import Basemap
from tasks.page.csv_table import chart_csv
from tasks.page.full_table import full_csv, full_table
from tasks.page.images import export_image, plotly_figure
from tasks.page.private import private_page
from tasks.page.public import notebook_html, public_page

__all__ = [
    "Basemap",
    "chart_csv",
    "export_image",
    "full_csv",
    "full_table",
    "notebook_html",
    "plotly_figure",
    "private_page",
    "public_page",
]
