"""What contact maps say as a whole: which zones they touch, their flicker, and their coverage.

A contact map says, for one moment, which vertices of an object's mesh a hand touches.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.samples import Mask, Times
from contact_rig.units import MILLISECOND
from contact_rig_data.hands.meshes import Shape
from contact_rig_data.hands.scene import Scene
from contact_rig_data.hands.streams import MapStream
from contact_rig_data.labels import read_labels
from contact_rig_data.recording import Recording

# The name under which the vertices in none of an object's zones are counted.
NO_ZONE = "(none)"

# The fastest tapping is about 7 Hz, so no finger lifts and returns in less than half its cycle.
_MAX_BLINK_NS = 70 * MILLISECOND
# Maps that are further apart than this may differ freely. Chosen by judgement.
_MAX_NEIGHBOUR_INTERVAL_NS = 125 * MILLISECOND
# A map flickers only if more than this share of its contact blinks, because the edge of a patch
# always wavers. Chosen by judgement.
_MIN_BLINKING_SHARE = 0.5
# What blinks must also exceed this share of the channel's usual contact, because a slight touch
# wavers as a whole. Chosen by judgement.
_MIN_BLINKING_SHARE_OF_USUAL = 0.25


def zone_contacts(stream: MapStream, shape: Shape) -> dict[str, Times]:
    """Count the touched vertices in each of an object's zones.

    Args:
        stream: N contact maps.
        shape: The object that they are of.

    Returns:
        For each zone, and for ``NO_ZONE``, (N,) how many of its vertices each map touches.

    Raises:
        ChannelError: A map does not have as many vertices as the mesh.
    """
    vertex_count = len(shape.vertices)
    wrong_sizes = Counter(stream.sizes[stream.sizes != vertex_count].tolist())
    if wrong_sizes:
        usual_size, _ = wrong_sizes.most_common(1)[0]
        raise ChannelError(
            f"Channel '{stream.name}' has maps of {usual_size} vertices, but the mesh of "
            f"'{stream.object}' has {vertex_count}."
        )
    in_any_zone = np.zeros(vertex_count, bool)
    for in_zone in shape.zones.values():
        in_any_zone |= in_zone
    zones = shape.zones | {NO_ZONE: ~in_any_zone}
    return {
        name: np.array([in_zone[vertices].sum() for vertices in stream.touched], np.int64)
        for name, in_zone in zones.items()
    }


def flickering_maps(stream: MapStream) -> Mask:
    """Return (N,) whether each map flickers.

    A vertex *blinks* if it changes between touched and untouched, and changes back in the next map
    or faster than a finger can move. A map flickers if most of its contact is in such a blink.
    """
    # For each vertex, the row in which it last changed; -1 if it has not since the last pause.
    last_change_rows = np.full(int(stream.sizes.max(initial=0)), -1)
    # For each row, the blinks that begin there less those that end there.
    blink_steps = np.zeros(len(stream))
    # For each row, its touched vertices, or those that return after it if they are more.
    contact_sizes = stream.counts.copy()

    for row in range(1, len(stream)):
        if stream.time_ns[row] - stream.time_ns[row - 1] > _MAX_NEIGHBOUR_INTERVAL_NS:
            last_change_rows[:] = -1
            continue
        changed = np.setxor1d(stream.touched[row - 1], stream.touched[row], assume_unique=True)
        previous_rows = last_change_rows[changed]
        elapsed_ns = stream.time_ns[row] - stream.time_ns[previous_rows]
        is_quick = (elapsed_ns <= _MAX_BLINK_NS) | (previous_rows == row - 1)
        blink_starts = previous_rows[(previous_rows >= 0) & is_quick]
        np.add.at(blink_steps, blink_starts, 1)
        blink_steps[row] -= len(blink_starts)
        blinked = slice(blink_starts.min(initial=row), row)
        contact_sizes[blinked] = np.maximum(contact_sizes[blinked], stream.counts[row])
        last_change_rows[changed] = row

    usual_size = np.median(stream.counts[stream.counts > 0]) if stream.counts.any() else 0
    tolerated = np.maximum(
        _MIN_BLINKING_SHARE * contact_sizes, _MIN_BLINKING_SHARE_OF_USUAL * usual_size
    )
    return np.asarray(np.cumsum(blink_steps) > tolerated)


@dataclass(frozen=True)
class MapSummary:
    """Counts over a recording's contact maps. They can be added up across recordings.

    Attributes:
        frames: The frames of the fastest hand, or else of a camera, an object or the maps.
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
        """The share of frames that have a map; None if there are no frames."""
        return self.mapped / self.frames if self.frames else None

    @property
    def consistency(self) -> float | None:
        """The share of maps in contact that do not flicker; None if none is in contact."""
        return 1 - self.flickering / self.touching if self.touching else None


def summarise_maps(recording: Recording, indices: Collection[int] | None = None) -> MapSummary:
    """Count how many frames have a contact map, and how many maps flicker. No mesh is needed.

    Args:
        recording: The session or bag.
        indices: The episodes to count in; None for all that are not discarded.
    """
    scene = Scene(recording)
    if indices is None:
        labelled = read_labels(recording).episodes
        indices = [episode.index for episode in labelled if not episode.discarded]
    episodes = [episode for episode in recording.episodes() if episode.index in indices]

    def in_episodes(time_ns: Times) -> Mask:
        inside = np.zeros(len(time_ns), bool)
        for episode in episodes:
            inside |= (time_ns >= episode.start_ns) & (time_ns <= episode.end_ns)
        return inside

    frame_ns = _frame_times(scene)
    half_period_ns = int(np.median(np.diff(frame_ns))) // 2 if len(frame_ns) > 1 else 0
    has_map = np.zeros(len(frame_ns), bool)
    touching = 0
    flickering = 0
    for stream in scene.maps.values():
        has_map |= stream.nearest(frame_ns, half_period_ns) >= 0
        flickers = flickering_maps(stream)
        is_touching = flickers | (stream.counts > 0)
        map_is_counted = in_episodes(stream.time_ns)
        touching += int((is_touching & map_is_counted).sum())
        flickering += int((flickers & map_is_counted).sum())

    frame_is_counted = in_episodes(frame_ns)
    return MapSummary(
        frames=int(frame_is_counted.sum()),
        mapped=int((has_map & frame_is_counted).sum()),
        touching=touching,
        flickering=flickering,
    )


def _frame_times(scene: Scene) -> Times:
    """Return the times at which there ought to be a map, as ``MapSummary.frames`` lists them."""
    no_times = np.empty(0, np.int64)
    hands = scene.hands or scene.hands_2d
    cameras = list(scene.rig.of_kind("camera"))
    if cameras and not hands:
        image_times = [block.time_ns for _, block in scene.recording.blocks(cameras[:1])]
        return np.unique(np.concatenate([no_times, *image_times]))
    streams = hands or scene.poses or scene.maps
    return max((stream.time_ns for stream in streams.values()), key=len, default=no_times)
