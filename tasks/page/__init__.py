"""What a run's readers get: pages, tables, figures and images."""

from tasks.page.basemap import Basemap
from tasks.page.images import export_image, plotly_figure
from tasks.page.private import private_page
from tasks.page.public import notebook_html, public_page
from tasks.page.table import chart_csv

__all__ = [
    "Basemap",
    "chart_csv",
    "export_image",
    "notebook_html",
    "plotly_figure",
    "private_page",
    "public_page",
]
