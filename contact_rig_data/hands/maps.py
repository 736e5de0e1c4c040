"""What contact maps say as a whole: their steadiness, their share of frames, and their zones."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.samples import Mask, Times
from contact_rig.units import MILLISECOND
from contact_rig_data.hands.scene import Scene
from contact_rig_data.hands.shape import Shape
from contact_rig_data.hands.streams import MapStream
from contact_rig_data.labels import read_labels
from contact_rig_data.recording import Recording

NO_ZONE = "(none)"
# The fastest tapping is about 7 Hz, so no finger lifts and returns in less than half its cycle.
_BLINK_NS = 70 * MILLISECOND
# Maps further apart than this may differ freely.
_NEIGHBOUR_NS = 125 * MILLISECOND


@dataclass(frozen=True)
class MapSummary:
    """A recording's contact maps, over the episodes that were not discarded.

    Attributes:
        frames: Those of the fastest hand, or else of a camera, an object or the maps themselves.
        mapped: The frames that have a map, whether or not it shows contact.
        touching: The maps that show contact, or that flicker off in the middle of one.
        flickering: Those of them in which most of the contact blinks on or off.
    """

    frames: int
    mapped: int
    touching: int
    flickering: int

    @property
    def share(self) -> float | None:
        """The share of frames with a map; None without frames."""
        return self.mapped / self.frames if self.frames else None

    @property
    def consistency(self) -> float | None:
        """The share of maps in contact that do not flicker; None if none is in contact."""
        return 1 - self.flickering / self.touching if self.touching else None


def summarise_maps(recording: Recording, indices: Collection[int] | None = None) -> MapSummary:
    """Over the episodes with those ``indices``, or else all that are not discarded.

    The counts add up across recordings. No mesh is needed.
    """
    scene = Scene(recording)
    if indices is None:
        indices = [e.index for e in read_labels(recording).episodes if not e.discarded]
    kept = [episode for episode in recording.episodes() if episode.index in indices]

    def inside(time_ns: Times) -> Mask:
        masks = [(time_ns >= e.start_ns) & (time_ns <= e.end_ns) for e in kept]
        return np.asarray(np.any([np.zeros(len(time_ns), bool), *masks], axis=0))

    frame_ns = _frame_times(scene)
    within_ns = int(np.median(np.diff(frame_ns))) // 2 if len(frame_ns) > 1 else 0
    mapped, touching, flickering = np.zeros(len(frame_ns), bool), 0, 0
    for stream in scene.maps.values():
        mapped |= stream.nearest(frame_ns, within_ns) >= 0
        blinks, counted = flicker(stream), inside(stream.time_ns)
        touching += int(((blinks | (stream.counts > 0)) & counted).sum())
        flickering += int((blinks & counted).sum())
    counted = inside(frame_ns)
    return MapSummary(int(counted.sum()), int((mapped & counted).sum()), touching, flickering)


def flicker(stream: MapStream) -> Mask:
    """(N,) the maps in which most of the contact has just changed, and at once changes back.

    A patch's edge always wavers, and so does a touch that is slight beside the usual one.
    """
    changed_at = np.full(int(stream.sizes.max(initial=0)), -1)
    blinking, at_stake = np.zeros(len(stream) + 1), stream.counts.copy()
    for row in range(1, len(stream)):
        if stream.time_ns[row] - stream.time_ns[row - 1] > _NEIGHBOUR_NS:
            changed_at[:] = -1
            continue
        changed = np.setxor1d(stream.touched[row - 1], stream.touched[row], assume_unique=True)
        since = changed_at[changed]
        soon = (stream.time_ns[row] - stream.time_ns[since] <= _BLINK_NS) | (since == row - 1)
        begun = since[(since >= 0) & soon]
        np.add.at(blinking, begun, 1)
        blinking[row] -= len(begun)
        first = begun.min(initial=row)
        at_stake[first:row] = np.maximum(at_stake[first:row], stream.counts[row])
        changed_at[changed] = row
    usual = np.median(stream.counts[stream.counts > 0]) if stream.counts.any() else 0
    return np.asarray(np.cumsum(blinking)[:-1] > np.maximum(at_stake / 2, usual / 4))


def zone_contacts(stream: MapStream, shape: Shape) -> dict[str, Times]:
    """For each zone, and for ``NO_ZONE``, (N,) how many of its vertices are touched."""
    if other := Counter(stream.sizes[stream.sizes != len(shape.vertices)].tolist()):
        raise ChannelError(
            f"Channel '{stream.name}' has maps of {other.most_common(1)[0][0]} vertices, but the "
            f"mesh of '{stream.object}' has {len(shape.vertices)}."
        )
    rest = ~np.any([np.zeros(len(shape.vertices), bool), *shape.zones.values()], axis=0)
    return {
        name: np.array([members[vertices].sum() for vertices in stream.touched], np.int64)
        for name, members in (shape.zones | {NO_ZONE: rest}).items()
    }


def _frame_times(scene: Scene) -> Times:
    hands = scene.hands or scene.hands_2d
    if not hands and (camera := next(iter(scene.rig.of_kind("camera")), None)):
        times = [block.time_ns for _, block in scene.recording.blocks([camera])]
        return np.unique(np.concatenate([np.empty(0, np.int64), *times]))
    streams = (hands or scene.poses or scene.maps).values()
    return max((stream.time_ns for stream in streams), key=len, default=np.empty(0, np.int64))
