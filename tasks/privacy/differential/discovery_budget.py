"""Discovery's part of epsilon, and how its two exchanges divide it.

Take epsilon 1, a bar chart of the bare column `dest` and a histogram of `delay`. Two questions
beside two charts get a third of it:

    first exchange     1/18 for a coarse histogram of each column
    second exchange    the other 2/9: four parts for the labels of `dest`, and one for a closer
                       look at `delay`

Had `dest` turned out to hold numbers, each would have had 1/9. The total is the same either way.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from tasks.grid.edges import written
from tasks.privacy.differential.noise import TruncatedNoise
from tasks.privacy.differential.questions import Question, questions
from tasks.spec import Spec

DELTA = Fraction(1, 10**9)  # of a run that may find labels; no other has one

_LARGEST_PART = Fraction(1, 3)
_CHART_WEIGHT = 2  # beside a question's 1
_FIRST_LOOKS = Fraction(1, 3)
_LABELS_WEIGHT = 4  # beside a range's 1: a label must pass at one site, and a range at all together


@dataclass(frozen=True)
class DiscoveryBudget:
    questions: Sequence[Question]
    epsilon: Fraction

    @property
    def delta(self) -> Fraction:
        return DELTA * any(question.may_be_labels for question in self.questions)

    @property
    def first_look(self) -> Fraction:
        """The epsilon of each question that has one, as all do but those sure to be labels."""
        return self.epsilon * _FIRST_LOOKS / len(self.questions)

    def second_look(self, labels: int, ranges: int) -> Fraction:
        """The epsilon of each range, when so many questions of each kind remain."""
        looks = sum(question.sought != "labels" for question in self.questions)
        return (self.epsilon - looks * self.first_look) / (_LABELS_WEIGHT * labels + ranges)

    def label_noise(self, labels: int, ranges: int) -> TruncatedNoise:
        epsilon = _LABELS_WEIGHT * self.second_look(labels, ranges)
        return TruncatedNoise.private_at(epsilon, self.delta / labels)

    @property
    def label_threshold(self) -> int:
        """The units at one site that give a label an even chance, if no bare column has numbers."""
        labels = sum(question.may_be_labels for question in self.questions)
        return self.label_noise(labels, len(self.questions) - labels).bound + 1


def discovery_budget(spec: Spec) -> DiscoveryBudget:
    assert spec.privacy
    asked = questions(spec)
    part = min(Fraction(len(asked), len(asked) + _CHART_WEIGHT * len(spec.charts)), _LARGEST_PART)
    if asked and spec.privacy.discovery:
        part = written(spec.privacy.discovery)
    return DiscoveryBudget(asked, part * written(spec.privacy.epsilon))
