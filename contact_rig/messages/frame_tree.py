"""Which links lead from one frame to another, learnt from /tf_static and the start of /tf."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median_high
from typing import NamedTuple

import numpy as np

from contact_rig.errors import ChannelError, NotKnownYet, choices
from contact_rig.messages.schema import Schema
from contact_rig.messages.transforms import Link, TransformReader
from contact_rig.rig import Channel
from contact_rig.samples import Floats, Times

# A moving link's usual interval is the median of those between this many of its first stamps.
_STAMPS_TO_LEARN = 5
# A link counts as faster than another if its interval is shorter by this factor.
_CLEARLY_FASTER = 1.25


class Chain(NamedTuple):
    """How the pose of a frame in a parent is made.

    Attributes:
        from_frame: The links from the frame up to the first ancestor that both have.
        from_parent: The links from the parent up to that ancestor.
        pacer: The moving link at whose stamps the pose is given. If all are static, any on /tf.
        others: The other moving links, each with its usual interval in nanoseconds.
        spread_ns: How much later than another one of the moving links is received.
    """

    from_frame: tuple[Link, ...]
    from_parent: tuple[Link, ...]
    pacer: Link
    others: dict[Link, int]
    spread_ns: int


@dataclass
class _MovingLink:
    """The first rising stamps of a link on /tf, and how long after each it was received."""

    link: Link
    stamps: list[int] = field(default_factory=list)
    delays: list[int] = field(default_factory=list)

    @property
    def interval_ns(self) -> int:
        return median_high(np.diff(self.stamps).tolist() or [0])


@dataclass
class _StaticLink:
    """Each value that /tf_static has given for one child frame, with when it was received."""

    receive_ns: list[int] = field(default_factory=list)
    parents: list[str] = field(default_factory=list)
    poses: list[Floats] = field(default_factory=list)


class FrameTree:
    """Finds the chain for a channel that has ``frame`` and ``parent``, and keeps the static links.

    A frame keeps the parent that it has when /tf begins.
    """

    def __init__(self, channel: Channel) -> None:
        self._frame = str(channel.frame).lstrip("/")
        self._parent = str(channel.parent).lstrip("/")
        self._channel = channel
        self._static: dict[str, _StaticLink] = {}
        self._moving: dict[str, _MovingLink] = {}
        self._readers: dict[Schema, TransformReader] = {}
        self._start_ns: int | None = None
        self._is_closed = False
        self._chain: Chain | None = None

    @property
    def is_complete(self) -> bool:
        """Whether it needs no more messages of /tf."""
        return self._chain is not None or self._is_closed

    def add_static(self, schema: Schema, messages: Sequence[bytes], received: Times) -> None:
        """Take in the next messages of /tf_static."""
        entries = [
            (index, link, pose)
            for link, samples in self._read(schema).read(messages).items()
            for index, pose in zip(samples.message.tolist(), samples.pose, strict=True)
        ]
        for index, link, pose in sorted(entries, key=lambda entry: entry[0]):
            known = self._static.setdefault(link.child, _StaticLink())
            if known.parents[-1:] != [link.parent] or (known.poses[-1] != pose).any():
                known.receive_ns.append(max([int(received[index]), *known.receive_ns[-1:]]))
                known.parents.append(link.parent)
                known.poses.append(pose)

    def add_moving(self, schema: Schema, messages: Sequence[bytes], received: Times) -> None:
        """Take in the next messages of /tf, while the chain is not known."""
        if self.is_complete or not len(messages):
            return
        if self._start_ns is None:
            self._start_ns = int(received[0])
        for link, samples in self._read(schema).read(messages).items():
            known = self._moving.setdefault(link.child, _MovingLink(link))
            for stamp_ns, receive_ns in zip(
                samples.stamp_ns, received[samples.message], strict=True
            ):
                if known.link != link or len(known.stamps) == _STAMPS_TO_LEARN:
                    break
                stamp_ns = stamp_ns or receive_ns
                if not known.stamps or stamp_ns > known.stamps[-1]:
                    known.stamps.append(int(stamp_ns))
                    known.delays.append(int(receive_ns - stamp_ns))
        try:
            self.chain()
        except NotKnownYet:
            return

    def _read(self, schema: Schema) -> TransformReader:
        if schema not in self._readers:
            self._readers[schema] = TransformReader(schema)
        return self._readers[schema]

    def close(self) -> None:
        """Note that no more messages will come."""
        self._is_closed = True

    def chain(self) -> Chain:
        """The chain. While it is unknown, ``NotKnownYet``; after ``close``, ``ChannelError``."""
        if self._chain is None:
            try:
                self._chain = self._find_chain()
            except NotKnownYet as reason:
                if self._is_closed:
                    raise ChannelError(str(reason)) from None
                raise
        return self._chain

    def static_poses(self, link: Link, received: Times) -> Floats:
        """(N, 7) poses of a static link that were in force at receive times.

        The first also holds before it arrived. They are NaN while the child has another parent.
        """
        known = self._static[link.child]
        poses = np.array(known.poses)
        poses[np.array(known.parents) != link.parent] = np.nan
        latest = np.searchsorted(known.receive_ns, received, side="right") - 1
        return np.asarray(poses[np.maximum(latest, 0)])

    def _find_chain(self) -> Chain:
        from_frame, from_parent = self._path()
        links = (*from_frame, *from_parent)
        moving = [self._moving[link.child] for link in links if link.child in self._moving]
        if not self._moving:
            raise NotKnownYet(f"there is no transform on {self._channel.topic}.")
        if len(moving) <= 1:
            pacer = moving[0] if moving else next(iter(self._moving.values()))
            return Chain(from_frame, from_parent, pacer.link, {}, 0)
        # A command is never interpolated, so its own link gives the times.
        is_command = self._channel.spec.is_command
        self._check_learnt(moving[1:] if is_command else moving, moving)
        pacer = moving[0]
        for each in () if is_command else moving:
            if 0 < each.interval_ns * _CLEARLY_FASTER < pacer.interval_ns:
                pacer = each
        others = {each.link: each.interval_ns for each in moving if each is not pacer}
        delays = [median_high(each.delays) for each in moving]
        return Chain(from_frame, from_parent, pacer.link, others, max(delays) - min(delays))

    def _check_learnt(self, needed: list[_MovingLink], moving: list[_MovingLink]) -> None:
        """Raise ``NotKnownYet`` while one of the ``needed`` links has too few stamps."""
        most = max(len(each.stamps) for each in moving)
        enough = min(2, most) if self._is_closed else _STAMPS_TO_LEARN
        for each in needed:
            if len(each.stamps) < enough:
                raise NotKnownYet(
                    f"the link from '{each.link.parent}' to '{each.link.child}' has had only "
                    f"{len(each.stamps)} stamp(s) on {self._channel.topic}. Publish it steadily, "
                    f"or on {self._channel.static_topic} if it never moves."
                )

    def _path(self) -> tuple[tuple[Link, ...], tuple[Link, ...]]:
        """The links from the frame and from the parent up to their first common ancestor."""
        links = {child: self._static_link(child) for child in self._static}
        links |= {child: moving.link for child, moving in self._moving.items()}
        frames = sorted({frame for link in links.values() for frame in link})
        topics = f"{self._channel.topic} or {self._channel.static_topic}"
        for frame in (self._frame, self._parent):
            if frame not in frames:
                raise NotKnownYet(f"no frame '{frame}' is on {topics}. {choices(frame, frames)}")
        above_frame = _ancestry(self._frame, links)
        above_parent = _ancestry(self._parent, links)
        common = next((frame for frame in above_frame if frame in above_parent), None)
        if common is None:
            raise NotKnownYet(
                f"nothing on {topics} links '{self._frame}' to '{self._parent}'. The first hangs "
                f"from '{above_frame[-1]}', and the second from '{above_parent[-1]}'. The frames "
                f"are: {', '.join(frames)}."
            )
        from_frame = tuple(links[frame] for frame in above_frame[: above_frame.index(common)])
        from_parent = tuple(links[frame] for frame in above_parent[: above_parent.index(common)])
        return from_frame, from_parent

    def _static_link(self, child: str) -> Link:
        known = self._static[child]
        in_force = bisect_right(known.receive_ns, self._start_ns or 0) - 1
        return Link(known.parents[max(in_force, 0)], child)


def _ancestry(frame: str, links: dict[str, Link]) -> list[str]:
    """A frame, its parent, and so on up to the root. A loop ends where it closes."""
    line = {frame: None}
    while frame in links and links[frame].parent not in line:
        frame = links[frame].parent
        line[frame] = None
    return list(line)
