"""The spec: what a user asks for, checked before any row is read."""

from tasks.spec.axis_spec import AxisSpec
from tasks.spec.chart_spec import ChartSpec
from tasks.spec.conditions import Condition
from tasks.spec.document import Spec, load_spec
from tasks.spec.value_spec import ValueSpec

__all__ = ["AxisSpec", "ChartSpec", "Condition", "Spec", "ValueSpec", "load_spec"]
