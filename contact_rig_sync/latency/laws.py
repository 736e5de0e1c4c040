"""The physical laws that tie two channels together at the same instant."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from contact_rig_sync.latency.regression import Model, Term
from contact_rig_sync.latency.series import Series
from contact_rig_sync.latency.views import View


@dataclass(frozen=True)
class Law:
    """``response`` of the second channel is a function of ``source``, of the first."""

    name: str
    source: Sequence[Term]
    response: Series
    models: Sequence[Model]


def laws(first: View, second: View) -> Iterator[Law]:
    """What may hold between two channels."""
    if first.motion and second.motion:
        yield Law("same motion", [(first.motion, 0)], second.motion, [Model(2, 0, 4, 3)])
    if first.load and second.load:
        yield Law("same load", [(first.load, 0)], second.load, [Model(0.4)])
    if first.motion and second.load and first.kind == "joints":
        source = [(first.motion, 2)] + ([(first.load, 0)] if first.load else [])
        yield Law("dynamics", source, second.load, [Model(2.5, 0.006)])
