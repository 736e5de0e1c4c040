"""Makes the frames of one episode from its bag, in any worker and in bounded memory.

The bag is read in the order in which its messages were received. A chunk of frames is made as soon
as every sample that it needs must have come in, which the survey's measured delays tell. The
samples that no later frame needs are then let go.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from contact_rig.rig import Rig
from contact_rig.samples import Floats, Samples, Times
from contact_rig.units import SECOND
from contact_rig_data.checks.measure.strays import BagOpening, find_strays
from contact_rig_data.export.dataset.episodes import FrameChunk, frame_labels
from contact_rig_data.export.dataset.layout import (
    ACTION,
    HISTORY,
    STATE,
    TIME,
    ChannelLayout,
    DatasetLayout,
)
from contact_rig_data.export.formats import frames_per_chunk
from contact_rig_data.export.frames.tracks import ImageTrack, LoadTrack, NumberTrack
from contact_rig_data.export.state_action.observation import (
    ChannelValues,
    action_at,
    history_at,
    state_at,
    tool_weight,
)
from contact_rig_data.export.survey.bag import SurveyedEpisode
from contact_rig_data.export.survey.channel_profile import ChannelProfile
from contact_rig_data.export.survey.samples import RowMaker
from contact_rig_data.export.survey.zeros import payload_pose
from contact_rig_data.recording import Recording

# The bag is read for this much longer at each end than the frames are reckoned to need. It is a
# margin, chosen by judgement.
_READ_MARGIN_NS = SECOND // 2
# Images are still as recorded when a chunk is made, and usually compressed. So a chunk may have
# this many times the frames of one that is read back. Chosen by judgement.
_CHUNK_FACTOR = 2


@dataclass(frozen=True)
class EpisodeTask:
    """All that a worker needs to make one episode's frames.

    Its ``repr`` names the episode's finished part. So everything in it must have a ``repr`` that is
    complete, and the same in every run.

    Attributes:
        path: The bag.
        rig: The rig to read it with; None for a session's own.
        layout: The dataset's layout.
        episode: What the survey found of the episode, with its zeros settled.
        profiles: The profile of each of the bag's channels.
        opening: What the bag's first seconds show, by which stray samples are told.
    """

    path: Path
    rig: Rig | None
    layout: DatasetLayout
    episode: SurveyedEpisode
    profiles: dict[str, ChannelProfile]
    opening: BagOpening

    @property
    def length(self) -> int:
        """The number of the episode's frames."""
        return self.episode.grid.length

    def chunks(self) -> Iterator[FrameChunk]:
        """Read the bag, and yield the episode's frames. Their images are not decoded yet."""
        recording = Recording(self.path, self.rig)
        grid = self.episode.grid
        framer = _EpisodeFramer(recording.rig, self.layout, self.episode, self.profiles)
        reading = self._read_into(framer, recording)
        read_until_ns = None
        chunk_length = self._chunk_length()
        for begin in range(0, grid.length, chunk_length):
            end = min(begin + chunk_length, grid.length)
            last_ns = max(grid.edges(begin, end)[-1], grid.times(begin, end)[-1])
            needed_ns = last_ns + framer.lookahead_ns
            while read_until_ns is None or read_until_ns <= needed_ns:
                # Once the bag is used up, all that is needed has been read.
                read_until_ns = next(reading, needed_ns + 1)
            yield framer.chunk(begin, end)

    def _chunk_length(self) -> int:
        """Return the frames in a chunk.

        There are fewer where a camera is faster than the frames, as all its images are held.
        """
        frames_per_image = 1.0
        for feature in self.layout.image_features:
            period_ns = self.profiles[feature.channel].period_ns
            if period_ns:
                frames_per_image = min(frames_per_image, period_ns * self.layout.fps / SECOND)
        return max(1, round(_CHUNK_FACTOR * frames_per_chunk(self.layout) * frames_per_image))

    def _read_into(self, framer: "_EpisodeFramer", recording: Recording) -> Iterator[int]:
        """Push the bag's blocks, and yield on the way up to which receive time all have been."""
        grid = self.episode.grid
        rig = recording.rig
        from_ns = grid.start_ns - _READ_MARGIN_NS - framer.lookback_ns
        least_delay_ns = min(
            delay_ns for profile in self.profiles.values() for delay_ns in profile.delay_range_ns
        )
        last_receipt_ns = grid.stop_ns + framer.lookahead_ns + _READ_MARGIN_NS
        span = _span_in_bag(recording, from_ns + least_delay_ns, last_receipt_ns)

        row_maker = RowMaker(rig)
        block_ends_ns: dict[str, int] = {}
        for name, block in recording.blocks(framer.channels, span):
            strays = find_strays(rig, self.opening, name, block)
            rows = row_maker.rows(name, block[~strays])
            wanted = rows.time_ns >= from_ns
            if wanted.any():
                framer.push(name, rows if wanted.all() else rows[wanted])
            # A channel's next block comes only after the others have caught up with its last one.
            if name in block_ends_ns:
                yield block_ends_ns[name]
            block_ends_ns[name] = int(block.receive_ns[-1])


def _span_in_bag(recording: Recording, from_ns: int, to_ns: int) -> tuple[int, int]:
    """Convert two receive times on the rig's clock to the bag's own, by a binary search."""
    first_ns, last_ns = recording.reader.span or (0, 0)
    bag_times = range(first_ns, last_ns + 1)
    on_rig_clock = recording.receive_clock.now
    return (
        first_ns + bisect_left(bag_times, from_ns, key=on_rig_clock),
        first_ns + bisect_left(bag_times, to_ns, key=on_rig_clock),
    )


class _EpisodeFramer:
    """Holds a track for each channel of an episode, and makes chunks of frames in order.

    Attributes:
        channels: The channels that it has to be given.
        lookback_ns: How long before a frame the first sample that it needs may lie.
        lookahead_ns: How long after a frame the last sample that it needs may be received.
    """

    def __init__(
        self,
        rig: Rig,
        layout: DatasetLayout,
        episode: SurveyedEpisode,
        profiles: Mapping[str, ChannelProfile],
    ) -> None:
        self._rig = rig
        self._layout = layout
        self._episode = episode
        # For each load, the pose that tells how its payload hangs, or None.
        self._poses = {name: payload_pose(rig, name, profiles) for name in layout.load_channels}
        streams = dict(layout.streams)
        for pose in self._poses.values():
            if pose and pose not in streams:  # It was left out with --without, but is still needed.
                streams[pose] = ChannelLayout(rig.channels[pose].kind, profiles[pose].columns)
        self.channels = list(streams)

        self._images: dict[str, ImageTrack] = {}
        self._numbers: dict[str, NumberTrack] = {}
        self._loads: dict[str, LoadTrack] = {}
        for name, stream in streams.items():
            self._add_tracks(name, stream, profiles[name])
        self._tracks: dict[str, ImageTrack | NumberTrack] = {**self._images, **self._numbers}

        reach_ns = max(track.reach_ns for track in self._tracks.values())
        self.lookback_ns = reach_ns + layout.history.duration_ns
        self.lookahead_ns = max(
            _lookahead_ns(track.reach_ns, profiles[name]) for name, track in self._tracks.items()
        )
        if any(item.source == "next" for item in layout.action):
            self.lookahead_ns += SECOND // layout.fps + 1

    def _add_tracks(self, name: str, stream: ChannelLayout, profile: ChannelProfile) -> None:
        episode = self._episode
        nan_in_gaps = self._layout.gaps == "nan"
        if stream.spec.is_image:
            self._images[name] = ImageTrack(name, profile, episode.bad[name], nan_in_gaps)
            return
        channel = self._rig.channels[name]
        moves = self._layout.gripper_moves.get(name, {})
        initial = episode.initial_values[name].with_gripper_goals(moves)
        self._numbers[name] = NumberTrack(
            name, channel, stream, profile, initial, episode.bad[name], nan_in_gaps
        )
        if name in self._poses:
            zeros = episode.zeros[name]
            self._loads[name] = LoadTrack(channel, stream, profile, initial, zeros, nan_in_gaps)

    def push(self, name: str, rows: Samples) -> None:
        """Add the next block of the channel ``name``, as a ``RowMaker`` gives it."""
        self._tracks[name].push(rows)
        if name in self._loads:
            self._loads[name].push(self._episode.bad[name].masked(rows))

    def chunk(self, begin: int, end: int) -> FrameChunk:
        """Make the frames from ``begin`` up to ``end``, and forget what later ones do not need."""
        grid = self._episode.grid
        frame_ns = grid.times(begin, end)
        edges_ns = grid.edges(begin, end)
        chunk = FrameChunk({TIME: frame_ns})
        for name in self._layout.streams:
            if name in self._images:
                features = self._images[name].features(frame_ns)
            else:
                features, chunk.samples[name] = self._numbers[name].features(frame_ns, edges_ns)
            chunk.values.update(features)
        for feature_name, values in self._policy_features(begin, end).items():
            chunk.values[feature_name] = values.astype(np.float32)
        chunk.values.update(frame_labels(self._layout, self._episode.record.details, begin, end))
        self._forget(int(frame_ns[-1]))
        return chunk

    def _policy_features(self, begin: int, end: int) -> dict[str, Floats]:
        """Return the state, the history and the action, as far as the dataset has them."""
        layout = self._layout
        grid = self._episode.grid
        frame_ns = grid.times(begin, end)
        features = {}
        if layout.state:
            features[STATE] = state_at(layout.state, frame_ns, self._measured, self._load)
        if layout.history.items:
            features[HISTORY] = history_at(layout.history, frame_ns, self._load)
        if layout.action:
            # The last frame has no next one, so its next position is its own.
            last_frame_ns = grid.times(grid.length - 1, grid.length)
            next_frame_ns = np.minimum(grid.times(begin + 1, end + 1), last_frame_ns)
            features[ACTION] = action_at(layout.action, frame_ns, next_frame_ns, self._measured)
        return features

    def _measured(self, name: str, times: Times) -> ChannelValues:
        return self._numbers[name].values_at(times)

    def _load(self, name: str, times: Times) -> ChannelValues:
        """Return a channel's load, less its payload's weight if the tool's pose is known."""
        load = self._loads[name].values_at(times)
        pose = self._poses[name]
        payload = self._rig.channels[name].payload
        if pose is None or payload is None:
            return load
        weight = tool_weight(payload, self._measured(pose, times))
        return ChannelValues(load.columns, load.table - weight)

    def _forget(self, frame_ns: int) -> None:
        """Keep what the frames after ``frame_ns`` need. Their history needs loads and poses."""
        history_ns = frame_ns - self._layout.history.duration_ns
        for name, track in self._tracks.items():
            track.forget(history_ns if name in self._poses.values() else frame_ns)
        for load in self._loads.values():
            load.forget(history_ns)


def _lookahead_ns(reach_ns: int, profile: ChannelProfile) -> int:
    """Return how long after a frame a channel's last sample for it may be received."""
    if not profile.delay_range_ns:  # The bag has no sample of it to wait for.
        return 0
    return reach_ns + max(profile.delay_range_ns)
