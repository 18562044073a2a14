from tasks.charts.plain import SPLITS, draw
from tasks.registry import Channel, Task, register

register(Task("bar", {"x": Channel()} | SPLITS, draw))
