from tasks.charts.plain import SPLITS, draw
from tasks.registry import Channel, Task, register

register(Task("histogram", {"x": Channel(kinds=("bins",))} | SPLITS, draw))
