"""The links in TFMessages, read a block of messages at a time."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.gather import Gather
from contact_rig.messages.layout import Layout
from contact_rig.messages.packed import Bytes, Offsets, Packed, gather
from contact_rig.messages.schema import MalformedError, Schema
from contact_rig.samples import Floats, Times

# Messages are sorted by layout this many at a time, which bounds the cost of many layouts.
_MESSAGES_AT_ONCE = 4096
_MAX_LAYOUTS = 512
_PLACES = {str(index): index for index in range(7)}


class Link(NamedTuple):
    """A transform's two frames, without leading slashes."""

    parent: str
    child: str


class LinkSamples(NamedTuple):
    """One link's transforms in the order they arrived.

    Attributes:
        message: (N,) the index of the message that held each.
        stamp_ns: (N,) their own stamps.
        pose: (N, 7) of the child in the parent: x, y, z and a quaternion's x, y, z, w.
    """

    message: Offsets
    stamp_ns: Times
    pose: Floats


class _MessageLayout:
    """The messages that hold the same links in the same order."""

    def __init__(self, schema: Schema, data: bytes) -> None:
        self._layout = Layout(schema, data, fixed_frame_ids=True)
        self._data = data
        self.transforms: dict[Link, Any] = {}
        for transform in self._layout.tree["transforms"]:
            parent = transform["header"]["frame_id"].lstrip("/")
            self.transforms[Link(parent, transform["child_frame_id"].lstrip("/"))] = transform
        self.whole = Gather(self._layout, data, {}, {})
        self._gathers: dict[Link, Gather] = {}

    def read(self, link: Link, rows: Bytes) -> tuple[Times, Floats]:
        """The stamps and the poses of one link."""
        if link not in self._gathers:
            stamped = self.transforms[link]
            numbers = [stamped["transform"]["translation"][axis] for axis in "xyz"]
            numbers += [stamped["transform"]["rotation"][axis] for axis in "xyzw"]
            columns = dict(zip(_PLACES, numbers, strict=True))
            self._gathers[link] = Gather(self._layout, self._data, columns, _PLACES, stamped)
        return self._gathers[link].read(rows, len(_PLACES))


class TransformReader:
    """Reads one topic of TFMessages, to which any number of publishers may write.

    Attributes:
        malformed: How many messages were damaged.
    """

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._layouts: dict[int, list[_MessageLayout]] = {}
        self._layout_count = 0
        self.malformed = 0

    def read(
        self, messages: Sequence[bytes], wanted: Collection[Link] | None = None
    ) -> dict[Link, LinkSamples]:
        """The ``wanted`` links that the messages hold, or all, in order of first appearance."""
        parts: dict[Link, list[LinkSamples]] = {}
        try:
            for layout, indices, rows in self._groups(Packed.of(messages)):
                for link in layout.transforms:
                    if wanted is None or link in wanted:
                        samples = LinkSamples(indices, *layout.read(link, rows))
                        parts.setdefault(link, []).append(samples)
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise ChannelError("its definition of TFMessage has other fields.") from error
        links = {link: _in_order(pieces) for link, pieces in parts.items()}
        return dict(sorted(links.items(), key=lambda entry: entry[1].message[0]))

    def _groups(self, messages: Packed) -> Iterator[tuple[_MessageLayout, Offsets, Bytes]]:
        """Each layout, with the indices and the bytes of messages that have it."""
        for length in np.unique(messages.lengths).tolist():
            same_length = np.flatnonzero(messages.lengths == length)
            for start in range(0, len(same_length), _MESSAGES_AT_ONCE):
                indices = same_length[start : start + _MESSAGES_AT_ONCE]
                rows = gather(messages.buffer, messages.starts[indices], length)
                while len(indices):
                    layout = self._layout_of(rows[:1])
                    if layout is None:
                        self.malformed += 1
                        indices = indices[1:]
                        rows = rows[1:]
                        continue
                    alike = layout.whole.matches(rows)
                    yield layout, indices[alike], rows[alike]
                    indices = indices[~alike]
                    rows = rows[~alike]

    def _layout_of(self, row: Bytes) -> _MessageLayout | None:
        """The layout of a (1, length) message, or None if it is damaged."""
        for layout in self._layouts.get(row.shape[1], ()):
            if layout.whole.matches_all(row):
                return layout
        try:
            layout = _MessageLayout(self._schema, row.tobytes())
        except MalformedError:
            return None
        self._layout_count += 1
        if self._layout_count % _MAX_LAYOUTS == 0:
            self._layouts.clear()
        self._layouts.setdefault(row.shape[1], []).append(layout)
        return layout


def _in_order(pieces: list[LinkSamples]) -> LinkSamples:
    if len(pieces) == 1:
        return pieces[0]
    messages, stamps, poses = map(np.concatenate, zip(*pieces, strict=True))
    order = np.argsort(messages, kind="stable")
    return LinkSamples(messages[order], stamps[order], poses[order])
