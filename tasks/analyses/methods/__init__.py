"""The analyses. A module here is a chart type, and holds the `AnalysisSpec` of its name."""
