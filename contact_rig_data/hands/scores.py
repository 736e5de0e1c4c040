"""Score a recording against a *reference*: a more trusted recording of the same moments.

Each hand, object pose and contact map of the reference is paired with one of the recording. The
recording is then brought to the reference's times and coordinate frame. What the reference has and
the recording lacks is counted as missing, so a tracker cannot score well by giving up on hard
frames. The measures can be added with ``+``, to pool several recordings.
"""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, TypeVar

import numpy as np
from scipy.spatial.transform import Rotation

from contact_rig.errors import ChannelError
from contact_rig.samples import Floats
from contact_rig_data.hands.geometry import (
    GeometryError,
    transform_points,
    transform_poses,
    vector_lengths,
)
from contact_rig_data.hands.scene import Scene
from contact_rig_data.hands.skeleton import KEYPOINT_NAMES
from contact_rig_data.hands.streams import HandStream, MapStream, PoseStream, SceneStream
from contact_rig_data.recording import Recording

StreamT = TypeVar("StreamT", bound=SceneStream)

# The percentiles of the errors that are reported, by their JSON key.
_PERCENTILES = {"median": 50, "p90": 90, "p95": 95, "p99": 99, "max": 100}
# The share of keypoints within each of these distances is reported.
_JOINT_THRESHOLDS_MM = (5, 10, 20, 50)


@dataclass(frozen=True, eq=False)
class MeasuredErrors:
    """The errors of one measure, such as a keypoint's distance from the reference.

    Attributes:
        values: (N,) the errors that could be measured.
        missing: How many more the reference asks for, for which the recording has no value.
    """

    values: Floats = field(default_factory=lambda: np.empty(0))
    missing: int = 0

    def __add__(self, other: "MeasuredErrors") -> "MeasuredErrors":
        values = np.concatenate([self.values, other.values])
        return MeasuredErrors(values, self.missing + other.missing)

    @classmethod
    def of(cls, errors: Floats) -> "MeasuredErrors":
        """Collect one error for each item of the reference, with NaN for a missing one."""
        known = np.isfinite(errors)
        return cls(errors[known], int((~known).sum()))

    @property
    def mean(self) -> float | None:
        """The mean error; None if none was measured."""
        return float(self.values.mean()) if len(self.values) else None

    def as_json(self) -> dict[str, float | None]:
        """Return the counts, the mean and the percentiles. Without errors, the latter are None."""
        figures = {"count": len(self.values), "missing": self.missing, "mean": self.mean}
        for key, percent in _PERCENTILES.items():
            figures[key] = float(np.percentile(self.values, percent)) if len(self.values) else None
        return figures


@dataclass(frozen=True)
class ContactOverlap:
    """How well contact maps agree with the reference's, as counts over all frames.

    The fields are JSON keys. A ratio of nothing to nothing is None.

    Attributes:
        hit: The vertices that are touched in both.
        false: The vertices that are touched only in the recording.
        missed: The vertices that are touched only in the reference.
        frames: The reference's maps.
        missing: Those of them for which the recording has no map. Their contact counts as missed.
    """

    hit: int = 0
    false: int = 0
    missed: int = 0
    frames: int = 0
    missing: int = 0

    def __add__(self, other: "ContactOverlap") -> "ContactOverlap":
        return ContactOverlap(
            hit=self.hit + other.hit,
            false=self.false + other.false,
            missed=self.missed + other.missed,
            frames=self.frames + other.frames,
            missing=self.missing + other.missing,
        )

    @property
    def dice(self) -> float | None:
        """The Dice coefficient: 1 for the same contact, and 0 for none in common."""
        return _ratio(2 * self.hit, 2 * self.hit + self.false + self.missed)

    @property
    def precision(self) -> float | None:
        """The share of the recording's contact that the reference has too."""
        return _ratio(self.hit, self.hit + self.false)

    @property
    def recall(self) -> float | None:
        """The share of the reference's contact that the recording has too."""
        return _ratio(self.hit, self.hit + self.missed)

    def as_json(self) -> dict[str, float | None]:
        """Return the ratios and the counts."""
        ratios = {"dice": self.dice, "precision": self.precision, "recall": self.recall}
        return ratios | asdict(self)


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


@dataclass(eq=False)
class ReferenceScores:
    """All the errors of a recording, at the reference's times.

    Attributes:
        joints: For each keypoint's name, its errors in millimetres.
        position_mm: The errors of the objects' positions.
        rotation_deg: The errors of the objects' orientations.
        contact: The agreement of the contact maps.
        pairs: For each channel of the reference, the recording's channel that it was compared with.
        notes: Sentences on what was not compared, or was compared in a special way.
    """

    joints: dict[str, MeasuredErrors] = field(
        default_factory=lambda: dict.fromkeys(KEYPOINT_NAMES, MeasuredErrors())
    )
    position_mm: MeasuredErrors = field(default_factory=MeasuredErrors)
    rotation_deg: MeasuredErrors = field(default_factory=MeasuredErrors)
    contact: ContactOverlap = field(default_factory=ContactOverlap)
    pairs: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def joint_mm(self) -> MeasuredErrors:
        """The errors of all keypoints together."""
        return sum(self.joints.values(), MeasuredErrors())

    def as_json(self) -> dict[str, Any]:
        """Return what ``contact-rig hands score --json`` prints."""
        errors_mm = self.joint_mm
        expected = len(errors_mm.values) + errors_mm.missing
        share_within = {}
        if expected:
            for threshold_mm in _JOINT_THRESHOLDS_MM:
                within = (errors_mm.values <= threshold_mm).sum()
                share_within[str(threshold_mm)] = float(within / expected)
        return {
            "joint_error_mm": {
                **errors_mm.as_json(),
                "share_within": share_within,
                "by_joint": {name: errors.mean for name, errors in self.joints.items()},
            },
            "object_position_error_mm": self.position_mm.as_json(),
            "object_rotation_error_deg": self.rotation_deg.as_json(),
            "contact": self.contact.as_json(),
            "pairs": self.pairs,
            "notes": self.notes,
        }


def score_against(recording: Recording, reference: Recording) -> ReferenceScores:
    """Measure a recording's hands, object poses and contact maps against a reference.

    Channels are paired by name, or else by side and object. No mesh is needed.

    Raises:
        ChannelError: The two have no hand, object or contact map in common, or their maps are of
            different meshes.
        GeometryError: The frames of a pair are linked in neither recording.
    """
    scene = Scene(recording)
    truth = Scene(reference)
    scores = ReferenceScores()

    for hand, true_hand in _pair(scene.hands, truth.hands, lambda hand: hand.side, scores):
        to_reference = _transform_to_reference(scene, truth, hand.frame_id, true_hand.frame_id)
        _score_hand(hand, true_hand, to_reference, scores)
    for pose, true_pose in _pair(scene.poses, truth.poses, lambda pose: pose.object, scores):
        to_reference = _transform_to_reference(scene, truth, pose.frame_id, true_pose.frame_id)
        _score_pose(pose, true_pose, to_reference, scores)
    map_pairs = _pair(scene.maps, truth.maps, lambda maps: (maps.object, maps.side), scores)
    for maps, true_maps in map_pairs:
        scores.contact += _contact_overlap(maps, true_maps)

    if not scores.pairs:
        raise ChannelError(
            f"{recording.path} and {reference.path} have no hand, object or contact map in common "
            f"at any time. {' '.join(scores.notes)}".strip()
        )
    return scores


def _pair(
    streams: Mapping[str, StreamT],
    true_streams: Mapping[str, StreamT],
    subject_of: Callable[[StreamT], object],
    scores: ReferenceScores,
) -> list[tuple[StreamT, StreamT]]:
    """Pair each of the reference's streams with one of the recording's, and note it in ``scores``.

    A stream of the same name comes first. Otherwise it must be the only one with the same subject,
    such as the same side.
    """
    pairs = []
    for name, true_stream in true_streams.items():
        true_subject = subject_of(true_stream)
        alike = [stream for stream in streams.values() if subject_of(stream) == true_subject]
        if len(streams) == len(true_streams) == 1:
            # With one stream each, an unnamed subject is taken to be the other's.
            (only,) = streams.values()
            if "" in (true_subject, subject_of(only)):
                alike = [only]
        stream = streams.get(name)
        if stream is None and len(alike) == 1:
            stream = alike[0]

        if stream is None:
            scores.notes.append(f"No single channel matches the reference's '{name}'.")
        elif not _share_time(stream, true_stream):
            scores.notes.append(f"'{stream.name}' and the reference's '{name}' share no time.")
        else:
            pairs.append((stream, true_stream))
            scores.pairs[name] = stream.name
    return pairs


def _share_time(first: SceneStream, second: SceneStream) -> bool:
    return bool(first.time_ns[0] <= second.time_ns[-1] and second.time_ns[0] <= first.time_ns[-1])


def _transform_to_reference(
    scene: Scene, truth: Scene, frame_id: str, true_frame_id: str
) -> Floats:
    """Return the 4 x 4 transform to the reference's frame, by either recording's ``/tf_static``.

    A stream that names no frame is taken to be in the other's.
    """
    source = frame_id or true_frame_id
    target = true_frame_id or frame_id
    try:
        return scene.frames.between(source, target)
    except GeometryError:
        return truth.frames.between(source, target)


def _score_hand(
    hand: HandStream, true_hand: HandStream, to_reference: Floats, scores: ReferenceScores
) -> None:
    """Add the error of each keypoint that the reference knows to ``scores``."""
    offsets_m = transform_points(to_reference, hand.at(true_hand.time_ns)) - true_hand.points
    if hand.is_wrist_relative or true_hand.is_wrist_relative:
        scores.notes.append(
            f"'{hand.name}' is compared relative to the wrist, as one has no place."
        )
        offsets_m -= offsets_m[:, :1]
    errors_mm = 1e3 * vector_lengths(offsets_m)
    is_expected = np.isfinite(true_hand.points[..., 0])
    for keypoint, name in enumerate(KEYPOINT_NAMES):
        scores.joints[name] += MeasuredErrors.of(errors_mm[is_expected[:, keypoint], keypoint])


def _score_pose(
    pose: PoseStream, true_pose: PoseStream, to_reference: Floats, scores: ReferenceScores
) -> None:
    """Add the errors of each pose that the reference knows to ``scores``."""
    poses = transform_poses(to_reference, pose.at(true_pose.time_ns))
    is_expected = np.isfinite(true_pose.poses).all(axis=1)
    distances_m, angles_deg = pose_errors(poses[is_expected], true_pose.poses[is_expected])
    scores.position_mm += MeasuredErrors.of(1e3 * distances_m)
    scores.rotation_deg += MeasuredErrors.of(angles_deg)


def pose_errors(poses: Floats, true_poses: Floats) -> tuple[Floats, Floats]:
    """Compare two arrays of (N, 7) poses, each a position and a quaternion x, y, z, w.

    Returns:
        The (N,) distances in metres and the (N,) angles in degrees; NaN where a pose is unknown.
    """
    distances_m = vector_lengths(poses[:, :3] - true_poses[:, :3])
    angles_deg = np.full(len(poses), np.nan)
    known = np.isfinite(poses + true_poses).all(axis=1)
    if known.any():
        orientations = Rotation.from_quat(poses[known, 3:])
        true_orientations = Rotation.from_quat(true_poses[known, 3:])
        angles_deg[known] = np.degrees((orientations.inv() * true_orientations).magnitude())
    return distances_m, angles_deg


def _contact_overlap(maps: MapStream, true_maps: MapStream) -> ContactOverlap:
    """Compare each of the reference's maps with the recording's nearest map in time."""
    if maps.sizes.max() != true_maps.sizes.max():
        raise ChannelError(
            f"The maps of '{maps.name}' have {maps.sizes.max()} vertices and the reference's "
            f"have {true_maps.sizes.max()}. They must be of the same mesh."
        )
    total = ContactOverlap()
    rows = maps.nearest(true_maps.time_ns).tolist()
    for row, true_vertices in zip(rows, true_maps.touched, strict=True):
        if row < 0:
            total += ContactOverlap(missed=len(true_vertices), frames=1, missing=1)
            continue
        vertices = maps.touched[row]
        hit = len(np.intersect1d(vertices, true_vertices, assume_unique=True))
        total += ContactOverlap(
            hit=hit, false=len(vertices) - hit, missed=len(true_vertices) - hit, frames=1
        )
    return total
