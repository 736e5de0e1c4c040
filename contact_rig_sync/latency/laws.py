"""The physical laws that tie two channels together at one instant."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from contact_rig_sync.latency.lookup import Lookup
from contact_rig_sync.latency.model import Model
from contact_rig_sync.latency.parallax import Parallax
from contact_rig_sync.latency.regression import Regression, Term
from contact_rig_sync.latency.series import Series
from contact_rig_sync.latency.valley import Fit
from contact_rig_sync.latency.views import View

_GEL_FLOOR = 0.015  # Of a frame: a few frames decide the lag, and their stamps jitter.
# Of a frame: an object that shakes between two gels need not press on both in step.
_TWO_GELS_FLOOR = 0.25
# A grip squeezes a pad whatever the arm does, so a single grasp, which fills three overlapping
# windows, may match any move of the arm.
_PAD_WINDOWS = 5
_ROUGH = Model(window=2.5, blur=0.03, rank=4)
_BRIEF = Model(window=0.5, blur=0.015, rank=3)


@dataclass(frozen=True)
class Law:
    """A relation that holds only at the true lag.

    Attributes:
        rough: Sets up a smoothed form, for a wide search in steps of ``step`` seconds.
        fine: Each sets up an exact form, given the rough lag. Earlier ones are preferred.
        sign: -1 if the lag of the fits is that of the first channel after the second.
        floor: Seconds of error that no agreement between windows can rule out.
        least_windows: How many windows must tell the lag, where one event could match by chance.
        may_ring: Whether something soft or damped may lie between the two, and shift a vibration.
    """

    name: str
    rough: Callable[[], Fit]
    step: float
    fine: Sequence[Callable[[float], Fit]]
    sign: int = 1
    floor: float = 0.0
    may_ring: bool = False
    least_windows: float = 0


def laws(first: View, second: View) -> Iterator[Law]:
    """What may hold between two channels, of which ``first`` has the lower rank."""
    if first.motion and second.motion:
        yield from _kinematics(first, first.motion, second, second.motion)
    if first.part.moves_sensors and first.motion and second.load and second.is_load_sensor:
        terms = [(first.motion, 2)]
        if not second.contact_load:  # An IMU also feels gravity, which turns as the arm does.
            terms.append((first.motion, 0))
        elif first.load:
            terms.append((first.load, 0))
        law = _law("dynamics", terms, second.load, Model(1.0, blur=0.006))
        least = _PAD_WINDOWS if second.spec.subject == "fingertip" else 0
        yield replace(law, may_ring=len(terms) == 1, least_windows=least)
    elif first.contact_load and second.contact_load and not second.part.moves_sensors:
        yield _loads(first, first.contact_load, second, second.contact_load)


def same_motion(source: Series, response: Series, blur: float = 0.0) -> Law:
    """One is a smooth function of the other, once both are smoothed by ``blur`` seconds."""
    return _law("same motion", [(source, 0)], response, Model(1.5, blur, rank=4, curved=2))


def _loads(first: View, source: Series, second: View, response: Series) -> Law:
    if not second.spec.is_image:
        return _law("same load", [(source, 0)], response, Model(0.3), _BRIEF)
    law = _law("gel", [(source, 0)], response, Model(1.0, rank=2, curved=1))
    law = replace(law, floor=_GEL_FLOOR * response.period)
    if first.is_load_sensor:
        return replace(law, fine=[partial(Lookup, source, response), *law.fine])
    return replace(law, floor=_TWO_GELS_FLOOR * response.period) if first.spec.is_image else law


def _kinematics(first: View, source: Series, second: View, response: Series) -> Iterator[Law]:
    """Two arms, or a hand and the arm that it steers, share no law: one may follow the other."""
    if second.kind in first.part.rigid_with:
        yield same_motion(source, response)
    elif second.spec.is_image:
        main = Series(source.times, source.values[:, :1])
        yield replace(_law("appearance", [(response, 0)], main, Model(4.0)), sign=-1)
        if second.steps and not first.spec.is_image:
            fit = partial(Parallax, source, second.steps)
            is_gripper = first.spec.subject == "gripper"
            fine = Model(0.6, rank=1) if is_gripper else Model(1.0, rank=3, curved=1)
            yield Law(
                "tracked points", partial(fit, Model(0.8, rank=1)), 0.04, [lambda _: fit(fine)]
            )


def _law(
    name: str, source: Sequence[Term], response: Series, fine: Model, rough: Model = _ROUGH
) -> Law:
    fit = partial(Regression, source, response)
    return Law(name, partial(fit, rough), rough.blur, [lambda _: fit(fine)])
