from tasks.charts.plain import SPLITS, draw
from tasks.registry import Channel, Task, register

register(Task("heatmap", {"x": Channel(), "y": Channel()} | SPLITS, draw))
