from tasks.charts.plain import SPLITS, draw
from tasks.registry import Channel, Task, register

register(Task("pie", {"x": Channel()} | SPLITS, draw))
