"""All the channels of one episode, turned into frames as their samples come in."""

from dataclasses import replace

import numpy as np

from contact_rig.rig import Rig
from contact_rig.samples import Floats, Samples, Times
from contact_rig.units import SECOND
from contact_rig_data.export.annotations import frame_labels
from contact_rig_data.export.format import Chunk
from contact_rig_data.export.intake import in_order
from contact_rig_data.export.layout import ACTION, HISTORY, STATE, TIME, Item, Layout, Stream
from contact_rig_data.export.observation import (
    LoadMeter,
    Values,
    history_at,
    state_at,
    tool_weight,
    vector,
)
from contact_rig_data.export.profile import Profile
from contact_rig_data.export.resampler import Resampler, Seed
from contact_rig_data.export.seeds import with_goals
from contact_rig_data.export.state import is_pad
from contact_rig_data.export.survey import Surveyed
from contact_rig_data.export.track import ImageTrack, NumberTrack, values_at
from contact_rig_data.export.zeros import Zero, weighing_pose


class LoadTrack:
    """The load on one force or touch channel: what the state and the history have of it.

    Args:
        stream: The channel's in the dataset.
        zeros: What it reads with no load, from each time on, in order.
    """

    def __init__(
        self, name: str, rig: Rig, stream: Stream, profile: Profile, seed: Seed, zeros: list[Zero]
    ) -> None:
        self._columns = stream.columns
        self._starts_ns = np.array([zero.from_ns for zero in zeros[1:]], np.int64)
        values = [zero.values for zero in zeros] or [{}]
        self._meters = [LoadMeter(stream.columns, is_pad(stream.spec), each) for each in values]
        first = self._meters[0]
        seed_row = np.array([[seed.values.get(column, np.nan) for column in stream.columns]])
        load_seed = Seed(dict(zip(first.columns, first.load(seed_row)[0], strict=True)))
        unlimited = replace(profile, limits={})
        self.resampler = Resampler(rig.channels[name], first.columns, unlimited, load_seed)

    def push(self, rows: Samples) -> None:
        """Add a block of the channel's own samples."""
        values = in_order(rows, self._columns)
        loads = self._meters[0].load(values)
        for meter, start_ns in zip(self._meters[1:], self._starts_ns, strict=True):
            later = rows.time_ns >= start_ns
            loads[later] = meter.load(values[later])
        self.resampler.store.push(replace(rows, values=loads, columns=self.resampler.columns))


class Framer:
    """Takes the rows of an ``Intake``, and gives chunks of frames in order.

    Attributes:
        channels: Those that it has to be given.
        lookback_ns: How long before a frame the first sample that it needs may lie.
        lead_ns: How long after a frame the last sample that it needs may be received.
    """

    def __init__(
        self, rig: Rig, layout: Layout, episode: Surveyed, profiles: dict[str, Profile]
    ) -> None:
        self._rig = rig
        self._layout = layout
        self._episode = episode
        self._poses = {name: weighing_pose(rig, name, profiles) for name in layout.load_channels}
        streams = dict(layout.streams)
        for pose in filter(None, self._poses.values()):  # It may have been left out with --without.
            streams.setdefault(pose, Stream(rig.channels[pose].kind, profiles[pose].columns))
        seeds = {
            name: with_goals(episode.seeds[name], layout.gripper_moves.get(name, {}))
            for name in streams
        }
        self._numbers = {
            name: NumberTrack(
                name, stream, rig, layout, profiles[name], seeds[name], episode.bad[name]
            )
            for name, stream in streams.items()
            if not stream.spec.is_image
        }
        self._tracks: dict[str, ImageTrack | NumberTrack] = {
            name: self._numbers.get(name)
            or ImageTrack(name, layout, profiles[name], episode.bad[name])
            for name in streams
        }
        self._loads = {
            name: LoadTrack(
                name, rig, streams[name], profiles[name], episode.seeds[name], episode.zeros[name]
            )
            for name in layout.load_channels
        }
        self.channels = list(streams)
        reach_ns = max(track.reach_ns for track in self._tracks.values())
        self.lookback_ns = reach_ns + layout.history.reach_ns
        self.lead_ns = max(
            track.reach_ns + max(profiles[name].delays_ns, default=-track.reach_ns)
            for name, track in self._tracks.items()
        )
        if any(item.source == "next" for item in layout.action):
            self.lead_ns += SECOND // layout.fps + 1

    def push(self, name: str, rows: Samples) -> None:
        """Add a channel's next block."""
        self._tracks[name].push(rows)
        if name in self._loads:
            self._loads[name].push(self._episode.bad[name].masked(rows))

    def chunk(self, begin: int, end: int) -> Chunk:
        """The frames from ``begin`` up to ``end``. Samples that no later frame needs are let go."""
        layout = self._layout
        grid = self._episode.grid
        times = grid.times(begin, end)
        chunk = Chunk({TIME: times})
        for name in layout.streams:
            features, native = self._tracks[name].take(times, grid.edges(begin, end))
            chunk.values.update(features)
            if native:
                chunk.samples[name] = native
        for feature, values in self._policy_features(begin, end).items():
            chunk.values[feature] = values.astype(np.float32)
        chunk.values.update(frame_labels(layout, self._episode.record.details, begin, end))
        self._forget(int(times[-1]))
        return chunk

    def _policy_features(self, begin: int, end: int) -> dict[str, Floats]:
        """The last frame has no next one, so its next position is its own."""
        layout = self._layout
        grid = self._episode.grid
        times = grid.times(begin, end)
        last_ns = grid.times(grid.length - 1, grid.length)
        next_times = np.minimum(grid.times(begin + 1, end + 1), last_ns)

        def action_values(item: Item) -> Values:
            return self._measured(item.channel, next_times if item.source == "next" else times)

        features = {}
        if layout.state:
            features[STATE] = state_at(layout.state, times, self._measured, self._load)
        if layout.history.items:
            features[HISTORY] = history_at(layout.history, times, self._load)
        if layout.action:
            features[ACTION] = vector(layout.action, action_values)
        return features

    def _measured(self, name: str, times: Times) -> Values:
        return self._numbers[name].values_at(times)

    def _load(self, name: str, times: Times) -> Values:
        load = values_at(self._loads[name].resampler, times, self._layout)
        pose = self._poses[name]
        payload = self._rig.channels[name].payload
        if pose is None or payload is None:
            return load
        return Values(load.columns, load.table - tool_weight(payload, self._measured(pose, times)))

    def _forget(self, time_ns: int) -> None:
        history_ns = time_ns - self._layout.history.reach_ns
        for name, track in self._tracks.items():
            track.forget(history_ns if name in self._poses.values() else time_ns)
        for load in self._loads.values():
            load.resampler.store.forget(history_ns)
