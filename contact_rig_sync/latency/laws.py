"""Says which physical laws may tie two channels together.

A law says that one channel, the response, is a function of another, the source, at the same true
instant. For example, a wrist's force is linear in the arm's accelerations. The function's
coefficients are fitted anew in short windows, so a law needs no robot model, no camera calibration
and no units. It fits well only when the two channels are shifted by their true lag.

Each law has a rough form, smoothed so that a wide search in large steps cannot miss it, and one or
more exact forms. docs/concepts/latency.md has a table of the laws.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from contact_rig_sync.latency.law_fits import (
    GelCurveFit,
    LawFit,
    RegressionFit,
    SourceTerm,
    TrackedPointFit,
    WindowModel,
)
from contact_rig_sync.latency.series import Series
from contact_rig_sync.latency.signals import ChannelSignals

# The form of each law within a window. A longer window averages more noise away, but the law's
# coefficients must stay constant in it. More components describe more, but also fit more by chance.

# Judgement: the rough form of most laws. The wide search steps by its blur.
_ROUGH_MODEL = WindowModel(window_s=2.5, blur_s=0.03, components=4)
# Judgement: two loads keep their proportion only while one contact lasts, so windows are short.
_SAME_LOAD_ROUGH_MODEL = WindowModel(window_s=0.5, blur_s=0.015, components=3)
_SAME_LOAD_MODEL = WindowModel(window_s=0.3)
# Judgement: accelerations are second derivatives of positions, and too noisy without some blur.
_DYNAMICS_MODEL = WindowModel(window_s=1.0, blur_s=0.006)
# Judgement: kinematics are not linear, so the two leading components also enter as products.
_SAME_MOTION_MODEL = WindowModel(window_s=1.5, components=4, quadratic=2)
# Judgement: a gel saturates, so the load's leading component also enters squared.
_GEL_MODEL = WindowModel(window_s=1.0, components=2, quadratic=1)
# Judgement: a picture has many components and few frames, so its windows must be long.
_APPEARANCE_MODEL = WindowModel(window_s=4.0)
# Judgement: roughly, tracked points follow the main direction of the motion alone. That is also
# exact for a gripper, which has one degree of freedom. An arm needs more, and curved paths.
_POINTS_ROUGH_MODEL = WindowModel(window_s=0.8, components=1)
_GRIPPER_POINTS_MODEL = WindowModel(window_s=0.6, components=1)
_ARM_POINTS_MODEL = WindowModel(window_s=1.0, components=3, quadratic=1)
# Judgement: the step of the wide search for tracked points, in seconds. It is about one frame.
_POINTS_SEARCH_STEP_S = 0.04

# Judgement: the least error of a gel's lag, in frames. A few frames decide that lag, and their
# stamps jitter.
_GEL_MIN_SIGMA_FRAMES = 0.015
# Fit: the same between two gels, set so that the public set gelsight_slip gives no false error.
# An object that shakes between two gels need not press on both in step.
_TWO_GELS_MIN_SIGMA_FRAMES = 0.25
# Judgement: the fewest windows that must tie a fingertip pad to an arm's dynamics. A grip squeezes
# a pad whatever the arm does, so a single grasp, which fills three overlapping windows, may match
# any move of the arm.
_PAD_MIN_WINDOWS = 5


@dataclass(frozen=True)
class Law:
    """A relation between two particular channels, which holds only at their true lag.

    The fits are set up only when they are called for, since that takes time.

    Attributes:
        name: As docs/concepts/latency.md and ``Estimate.law`` give it.
        rough_fit: Sets up the smoothed form, for the wide search.
        search_step_s: The step between the lags that the wide search tries.
        exact_fits: Each sets up an exact form, given the rough lag in seconds. Of those that are
            about equally precise, the first is preferred.
        sign: 1 if the fits give the lag of the second channel after the first. -1 if the first
            channel is their response, so that they give the opposite.
        min_sigma_s: An error that no agreement between windows can rule out.
        may_shift_phase: Whether something soft or damped may lie between the two channels, and
            shift the phase of a vibration.
        min_windows: How many windows must tell the lag, where one event could match by chance.
    """

    name: str
    rough_fit: Callable[[], LawFit]
    search_step_s: float
    exact_fits: Sequence[Callable[[float], LawFit]]
    sign: int = 1
    min_sigma_s: float = 0.0
    may_shift_phase: bool = False
    min_windows: float = 0


def laws_between(first: ChannelSignals, second: ChannelSignals) -> Iterator[Law]:
    """Yield the laws that may hold between two channels.

    Args:
        first: The channel whose kind has the lower ``LatencyPart.rank``.
        second: The other channel.
    """
    # Two arms, or a hand and the arm that it steers, share no law: one may follow the other.
    if first.motion and second.motion:
        if second.kind in first.part.rigid_with:
            yield same_motion_law(first.motion, second.motion)
        elif second.spec.is_image:
            yield _appearance_law(first.motion, second.motion)
            if second.point_steps and not first.spec.is_image:
                yield _tracked_points_law(first, first.motion, second.point_steps)

    if first.part.moves_sensors and first.motion and second.load and second.is_load_sensor:
        yield _dynamics_law(first, first.motion, second, second.load)
    elif first.contact_load and second.contact_load and not second.part.moves_sensors:
        if second.spec.is_image:
            yield _gel_law(first, first.contact_load, second.contact_load)
        else:
            yield _same_load_law(first.contact_load, second.contact_load)


def same_motion_law(source: Series, response: Series, blur_s: float = 0.0) -> Law:
    """Return the law that one motion is a smooth function of another, as a pose is of joints.

    Both are smoothed by at least ``blur_s``.
    """
    model = replace(_SAME_MOTION_MODEL, blur_s=blur_s)
    return _regression_law("same motion", [SourceTerm(source)], response, model)


def _appearance_law(motion: Series, picture: Series) -> Law:
    """Return the law that a motion's main component is linear in a picture's components."""
    main_component = Series(motion.times_s, motion.values[:, :1])
    law = _regression_law("appearance", [SourceTerm(picture)], main_component, _APPEARANCE_MODEL)
    return replace(law, sign=-1)


def _tracked_points_law(mover: ChannelSignals, motion: Series, point_steps: Series) -> Law:
    """Return the law that the points in a camera's view move as a smooth function of a motion."""
    model = _GRIPPER_POINTS_MODEL if mover.spec.subject == "gripper" else _ARM_POINTS_MODEL
    return Law(
        "tracked points",
        rough_fit=lambda: TrackedPointFit(motion, point_steps, _POINTS_ROUGH_MODEL),
        search_step_s=_POINTS_SEARCH_STEP_S,
        exact_fits=[lambda _: TrackedPointFit(motion, point_steps, model)],
    )


def _dynamics_law(arm: ChannelSignals, motion: Series, sensor: ChannelSignals, load: Series) -> Law:
    """Return the law that a load on an arm is linear in the arm's accelerations and efforts."""
    terms = [SourceTerm(motion, derivative=2)]
    if not sensor.contact_load:
        # An IMU also feels gravity, which turns as the arm does.
        terms.append(SourceTerm(motion))
    elif arm.load:
        terms.append(SourceTerm(arm.load))
    has_only_accelerations = len(terms) == 1
    return replace(
        _regression_law("dynamics", terms, load, _DYNAMICS_MODEL),
        may_shift_phase=has_only_accelerations,
        min_windows=_PAD_MIN_WINDOWS if sensor.spec.subject == "fingertip" else 0,
    )


def _same_load_law(source: Series, response: Series) -> Law:
    """Return the law that one load is a linear function of another."""
    terms = [SourceTerm(source)]
    return _regression_law("same load", terms, response, _SAME_LOAD_MODEL, _SAME_LOAD_ROUGH_MODEL)


def _gel_law(source: ChannelSignals, load: Series, picture: Series) -> Law:
    """Return the law that a tactile image is a function of a load, which may be another gel's."""
    law = _regression_law("gel", [SourceTerm(load)], picture, _GEL_MODEL)
    if source.is_load_sensor:
        law = replace(law, exact_fits=[partial(GelCurveFit, load, picture), *law.exact_fits])
    frames = _TWO_GELS_MIN_SIGMA_FRAMES if source.spec.is_image else _GEL_MIN_SIGMA_FRAMES
    return replace(law, min_sigma_s=frames * picture.period_s)


def _regression_law(
    name: str,
    terms: Sequence[SourceTerm],
    response: Series,
    exact_model: WindowModel,
    rough_model: WindowModel = _ROUGH_MODEL,
) -> Law:
    """Return a law whose two forms are both regressions of ``response`` on ``terms``."""
    return Law(
        name,
        rough_fit=lambda: RegressionFit(terms, response, rough_model),
        search_step_s=rough_model.blur_s,
        exact_fits=[lambda _: RegressionFit(terms, response, exact_model)],
    )
