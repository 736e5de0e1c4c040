"""Find the chain of links between two frames, from /tf_static and the first messages of /tf.

Frames form a tree, in which each has one parent. The chain from a channel's ``frame`` to its
``parent`` goes up to their first common ancestor, and down again. Its links on ``/tf_static`` are
*static*, and those on ``/tf`` are *moving*.

Moving links have their own rates, so one of them must set the times of the poses. That is the
*pacing link*. For a measured pose it is the fastest. For a command, which is never interpolated,
it is the one nearest to the frame. The rates are learnt from each link's first few stamps.
"""

from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import median_high
from typing import NamedTuple

import numpy as np

from contact_rig.errors import ChannelError, NotKnownYet, choices
from contact_rig.messages.schema import Schema
from contact_rig.messages.transforms import LinkTransforms, TfLink, TransformReader
from contact_rig.rig import Channel
from contact_rig.samples import Floats, Times

# A moving link's usual interval is the median among this many of its first stamps. More would delay
# the first live pose, and fewer would let one late stamp decide. Chosen by judgement.
_STAMPS_TO_LEARN = 5
# Once no more messages will come, this many will do: the fewest that give an interval.
_MIN_STAMPS = 2
# A link counts as faster than another only if its interval is shorter by this factor, so that
# jitter does not choose between links of one rate. Chosen by judgement.
_CLEARLY_FASTER = 1.25


class TfChain(NamedTuple):
    """The links that give the pose of a frame in a parent.

    Attributes:
        from_frame: The links from the frame up to the first ancestor that both have.
        from_parent: The links from the parent up to that ancestor.
        pacing_link: The moving link at whose stamps the pose is given. If the whole chain is
            static, it is the first link that appeared on /tf.
        interpolated_links: The other moving links, each with its usual interval in nanoseconds.
        delay_spread_ns: Each moving link is received some time after its stamp. This is the
            longest such delay minus the shortest.
    """

    from_frame: tuple[TfLink, ...]
    from_parent: tuple[TfLink, ...]
    pacing_link: TfLink
    interpolated_links: dict[TfLink, int]
    delay_spread_ns: int


@dataclass
class _MovingLink:
    """The first rising stamps of a link on /tf, and how long after each it was received."""

    link: TfLink
    stamps_ns: list[int] = field(default_factory=list)
    delays_ns: list[int] = field(default_factory=list)

    @property
    def interval_ns(self) -> int:
        """The usual time between its stamps, or 0 if it has had only one."""
        return median_high(np.diff(self.stamps_ns).tolist() or [0])

    def learn(self, transforms: LinkTransforms, arrivals_ns: Times) -> None:
        """Note stamps until there are enough. ``arrivals_ns`` has a time for each message."""
        own_arrivals_ns = arrivals_ns[transforms.message_indices]
        for stamp_ns, arrival_ns in zip(transforms.stamps_ns, own_arrivals_ns, strict=True):
            if len(self.stamps_ns) == _STAMPS_TO_LEARN:
                return
            time_ns = stamp_ns or arrival_ns
            if not self.stamps_ns or time_ns > self.stamps_ns[-1]:
                self.stamps_ns.append(int(time_ns))
                self.delays_ns.append(int(arrival_ns - time_ns))


@dataclass
class _StaticLinkHistory:
    """Each parent and (7,) pose that /tf_static has given for one child, and when it arrived."""

    arrivals_ns: list[int] = field(default_factory=list)
    parents: list[str] = field(default_factory=list)
    poses: list[Floats] = field(default_factory=list)

    def add(self, arrival_ns: int, parent: str, pose: Floats) -> None:
        """Note a transform, unless it only repeats the latest."""
        if self.parents:
            if parent == self.parents[-1] and (pose == self.poses[-1]).all():
                return
            arrival_ns = max(arrival_ns, self.arrivals_ns[-1])  # The times must stay sorted.
        self.arrivals_ns.append(arrival_ns)
        self.parents.append(parent)
        self.poses.append(pose)

    def parent_at(self, time_ns: int) -> str:
        """Return the parent that was in force at a time. The first also holds before it came."""
        latest = bisect_right(self.arrivals_ns, time_ns) - 1
        return self.parents[max(latest, 0)]


class FrameTree:
    """Finds the chain for a channel that has ``frame`` and ``parent``, and keeps the static links.

    The chain is found once, so a frame keeps the parent that it has when /tf begins. All the times
    that its methods take are receive times that have been converted to the rig's clock.
    """

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._frame = str(channel.frame).lstrip("/")
        self._parent = str(channel.parent).lstrip("/")
        # Both are by the name of the child frame.
        self._static: dict[str, _StaticLinkHistory] = {}
        self._moving: dict[str, _MovingLink] = {}
        self._readers: dict[Schema, TransformReader] = {}
        self._tf_start_ns: int | None = None
        self._is_closed = False
        self._chain: TfChain | None = None

    @property
    def is_complete(self) -> bool:
        """Whether it needs no more messages of /tf."""
        return self._chain is not None or self._is_closed

    def add_static(self, schema: Schema, messages: Sequence[bytes], arrivals_ns: Times) -> None:
        """Take in the next N messages of /tf_static, with the (N,) times at which they arrived."""
        entries = []
        for link, transforms in self._read(schema, messages).items():
            indices = transforms.message_indices.tolist()
            for index, pose in zip(indices, transforms.poses, strict=True):
                entries.append((index, link, pose))
        # A child may change its parent, and so be in two links. Restore the messages' order.
        entries.sort(key=lambda entry: entry[0])
        for index, link, pose in entries:
            history = self._static.setdefault(link.child, _StaticLinkHistory())
            history.add(int(arrivals_ns[index]), link.parent, pose)

    def add_moving(self, schema: Schema, messages: Sequence[bytes], arrivals_ns: Times) -> None:
        """Take in the next N messages of /tf, with the (N,) times at which they arrived.

        They are ignored once the tree ``is_complete``.
        """
        if self.is_complete or not len(messages):
            return
        if self._tf_start_ns is None:
            self._tf_start_ns = int(arrivals_ns[0])
        for link, transforms in self._read(schema, messages).items():
            moving = self._moving.setdefault(link.child, _MovingLink(link))
            if moving.link == link:  # Otherwise the child has changed its parent.
                moving.learn(transforms, arrivals_ns)
        with suppress(NotKnownYet):
            self.chain()

    def _read(self, schema: Schema, messages: Sequence[bytes]) -> dict[TfLink, LinkTransforms]:
        if schema not in self._readers:
            self._readers[schema] = TransformReader(schema)
        return self._readers[schema].read(messages)

    def close(self) -> None:
        """Note that no more messages will come."""
        self._is_closed = True

    def chain(self) -> TfChain:
        """Return the chain from the channel's frame to its parent.

        Raises:
            NotKnownYet: The messages so far do not show it.
            ChannelError: They do not show it, and ``close`` has been called.
        """
        if self._chain is None:
            try:
                self._chain = self._find_chain()
            except NotKnownYet as reason:
                if self._is_closed:
                    raise ChannelError(str(reason)) from None
                raise
        return self._chain

    def static_poses(self, link: TfLink, times_ns: Times) -> Floats:
        """Return the (N, 7) poses of a static link that were in force at N times.

        The first also holds before it arrived. They are NaN while the child has another parent.
        """
        history = self._static[link.child]
        poses = np.array(history.poses)
        poses[np.array(history.parents) != link.parent] = np.nan
        latest = np.searchsorted(history.arrivals_ns, times_ns, side="right") - 1
        return np.asarray(poses[np.maximum(latest, 0)])

    def _find_chain(self) -> TfChain:
        from_frame, from_parent = self._find_path()
        if not self._moving:
            raise NotKnownYet(f"there is no transform on {self._channel.topic}.")
        links = (*from_frame, *from_parent)
        moving = [self._moving[link.child] for link in links if link.child in self._moving]
        if len(moving) <= 1:
            # Nothing is interpolated, so no rate has to be learnt.
            pacing = moving[0] if moving else next(iter(self._moving.values()))
            return TfChain(from_frame, from_parent, pacing.link, {}, 0)
        pacing = self._choose_pacing_link(moving)
        intervals_ns = {each.link: each.interval_ns for each in moving if each is not pacing}
        delays_ns = [median_high(each.delays_ns) for each in moving]
        delay_spread_ns = max(delays_ns) - min(delays_ns)
        return TfChain(from_frame, from_parent, pacing.link, intervals_ns, delay_spread_ns)

    def _choose_pacing_link(self, moving: list[_MovingLink]) -> _MovingLink:
        """Choose among the chain's moving links, of which the first is nearest to the frame."""
        needed_stamps = _STAMPS_TO_LEARN
        if self._is_closed:
            most_stamps = max(len(each.stamps_ns) for each in moving)
            needed_stamps = min(_MIN_STAMPS, most_stamps)
        pacing = moving[0]
        if self._channel.spec.is_command:
            # A command may be sent just once, so its own link needs no rate.
            self._require_stamps(moving[1:], needed_stamps)
            return pacing
        self._require_stamps(moving, needed_stamps)
        for each in moving:
            if 0 < each.interval_ns * _CLEARLY_FASTER < pacing.interval_ns:
                pacing = each
        return pacing

    def _require_stamps(self, moving: list[_MovingLink], count: int) -> None:
        """Raise ``NotKnownYet`` if one of these links has had fewer than ``count`` stamps."""
        for each in moving:
            if len(each.stamps_ns) < count:
                raise NotKnownYet(
                    f"the link from '{each.link.parent}' to '{each.link.child}' has had only "
                    f"{len(each.stamps_ns)} stamp(s) on {self._channel.topic}. Publish it "
                    f"steadily, or on {self._channel.static_topic} if it never moves."
                )

    def _find_path(self) -> tuple[tuple[TfLink, ...], tuple[TfLink, ...]]:
        """Return the links from the frame, and from the parent, up to their common ancestor."""
        links = self._links_by_child()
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

    def _links_by_child(self) -> dict[str, TfLink]:
        """Return each frame's link to its parent when /tf began. /tf wins over /tf_static."""
        links = {}
        for child, history in self._static.items():
            links[child] = TfLink(history.parent_at(self._tf_start_ns or 0), child)
        for child, moving in self._moving.items():
            links[child] = moving.link
        return links


def _ancestry(frame: str, links: dict[str, TfLink]) -> list[str]:
    """List a frame, its parent, and so on up to the root. A loop ends where it would close."""
    line = {frame: None}  # A dict serves as a set that keeps its order.
    while frame in links and links[frame].parent not in line:
        frame = links[frame].parent
        line[frame] = None
    return list(line)
