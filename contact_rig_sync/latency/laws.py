"""The physical laws that tie two channels together at one instant."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from contact_rig.rig import Kind
from contact_rig_sync.latency.estimate import Fit
from contact_rig_sync.latency.model import Model
from contact_rig_sync.latency.parallax import Parallax
from contact_rig_sync.latency.regression import Regression, Term
from contact_rig_sync.latency.series import Series
from contact_rig_sync.latency.views import View

ORDER: tuple[Kind, ...] = (
    "joint_command", "joints", "pose", "gripper", "object_pose", "hand", "camera", "depth",
    "tactile", "external_torque", "wrench", "tactile_image", "audio",
)  # fmt: skip
"""Of two channels, the one whose kind comes first here is ``first`` in every law."""

CAMERAS = ("camera", "depth")
_FORCES = ("wrench", "external_torque", "tactile")
_RIGID = {("joints", "pose"), ("joints", "object_pose"), ("pose", "object_pose")}
_ROUGH = Model(window=2.5, blur=0.03, rank=4)
_BRIEF = Model(window=0.5, blur=0.015, rank=3)


@dataclass(frozen=True)
class Law:
    """A relation that holds only at the true lag.

    Attributes:
        fit: Sets it up for one model; ``rough`` serves the wide search and ``fine`` the rest.
        sign: -1 if the fit's lag is that of the first channel after the second.
    """

    name: str
    fit: Callable[[Model], Fit]
    fine: Model
    rough: Model = _ROUGH
    sign: int = 1


def laws(first: View, second: View) -> Iterator[Law]:
    """What may hold between two channels."""
    if first.motion and second.motion:
        yield from _kinematics(first, first.motion, second, second.motion)
    if first.kind in ("joints", "pose") and first.motion and second.load and second.kind in _FORCES:
        terms = [(first.motion, 2), *([(first.load, 0)] if first.load else [])]
        yield _law("dynamics", terms, second.load, Model(1.0, blur=0.006))
    elif first.load and second.load and second.kind != "joints" and first.kind != "joint_command":
        yield from _loads(first, first.load, second, second.load)


def _loads(first: View, source: Series, second: View, response: Series) -> Iterator[Law]:
    if second.kind != "tactile_image":
        yield Law("same load", partial(Regression, [(source, 0)], response), Model(0.3), _BRIEF)
        return
    if first.kind != "tactile_image":
        yield _law("gel touch", [(_saturated(source), 0)], response, Model(0.6, rank=3))
    yield _law("gel load", [(source, 0)], response, Model(1.0, rank=2, curved=1))


def _kinematics(first: View, source: Series, second: View, response: Series) -> Iterator[Law]:
    """Two arms, or a hand and the arm that it steers, share no law: one may follow the other."""
    if first.kind == "joint_command":
        yield _law("servo", [(source, 0)], response, Model(2.0, blur=0.01))
    elif (first.kind, second.kind) in _RIGID:
        yield _law("same motion", [(source, 0)], response, Model(1.5, rank=4, curved=2))
    elif second.kind in CAMERAS:
        main = Series(source.times, source.values[:, :1])
        yield Law("appearance", partial(Regression, [(response, 0)], main), Model(4.0), sign=-1)
        if second.steps and first.kind not in CAMERAS:
            fit = partial(Parallax, source, second.steps)
            fine = Model(0.6, rank=1) if first.kind == "gripper" else Model(1.0, rank=3, curved=1)
            yield Law("tracked points", fit, fine, rough=Model(0.8, 0.04, rank=1))


def _law(name: str, source: Sequence[Term], response: Series, model: Model) -> Law:
    return Law(name, partial(Regression, source, response), model)


def _saturated(load: Series) -> Series:
    """m / (m + s) of the load's size m, for several s: a gel shows light touches most."""
    rest = np.median(load.values[load.times < load.times[0] + 0.2], axis=0)
    size = np.maximum(np.linalg.norm(load.values - rest, axis=1, keepdims=True) - 4, 0)
    scales = np.maximum((size.max() + 1) / 4.0 ** np.arange(5), 10)
    return Series(load.times, size.max() * size / (size + scales))
