from tasks.charts.plain import SPLITS, draw
from tasks.registry import Channel, Task, register

register(Task("line", {"x": Channel(kinds=("periods", "part", "bins", "labels"))} | SPLITS, draw))
