"""Read the transforms in a block of TFMessages, and sort them by link.

A *link* is a parent frame and a child frame, and a *transform* is the child's pose in the parent
at one time. Many publishers write to ``/tf``, and each sends its own links in every message. So
the topic is a mix of a few layouts, which the fast reader of ``layout.py`` reads one at a time.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.layout import LayoutReader, MessageLayout
from contact_rig.messages.message import Bytes, Offsets, PackedMessages, gather_bytes
from contact_rig.messages.schema import MalformedError, Schema
from contact_rig.samples import Floats, Times

# Messages are sorted by layout this many at a time. Each layout takes one pass over them, so this
# bounds the cost of a topic with very many layouts. Chosen by judgement.
_MESSAGES_AT_ONCE = 4096
# All layouts are forgotten each time that this many have been learnt, which bounds the memory and
# the search among them. Chosen by judgement.
_MAX_LAYOUTS = 512
# The place of each of a pose's numbers.
_POSE_INDICES = {"x": 0, "y": 1, "z": 2, "qx": 3, "qy": 4, "qz": 5, "qw": 6}


class TfLink(NamedTuple):
    """The two frames of a transform, without leading slashes."""

    parent: str
    child: str


class LinkTransforms(NamedTuple):
    """N transforms of one link, in the order in which they arrived.

    Attributes:
        message_indices: (N,) the place in the block of the message that held each.
        stamps_ns: (N,) their own stamps.
        poses: (N, 7) the child in the parent: x, y and z in metres, and a quaternion's x, y, z, w.
    """

    message_indices: Offsets
    stamps_ns: Times
    poses: Floats


class _TfLayout:
    """The layout of the TFMessages that hold the same links in the same order.

    Attributes:
        links: For each link, its TransformStamped in the layout's tree.
        matcher: Recognises such messages. It reads no columns.
    """

    def __init__(self, schema: Schema, data: bytes) -> None:
        # Here a header's frame_id names the parent, so it must be a part of the layout.
        self._layout = MessageLayout(schema, data, fixed_frame_ids=True)
        self.links: dict[TfLink, Any] = {}
        for stamped in self._layout.tree["transforms"]:
            parent = stamped["header"]["frame_id"].lstrip("/")
            child = stamped["child_frame_id"].lstrip("/")
            self.links[TfLink(parent, child)] = stamped
        self.matcher = LayoutReader(self._layout, {}, {})
        self._link_readers: dict[TfLink, LayoutReader] = {}

    def read(self, link: TfLink, rows: Bytes) -> tuple[Times, Floats]:
        """Return one link's (N,) stamps and (N, 7) poses from N messages of this layout."""
        if link not in self._link_readers:
            stamped = self.links[link]
            transform = stamped["transform"]
            columns = {axis: transform["translation"][axis] for axis in "xyz"}
            columns |= {f"q{axis}": transform["rotation"][axis] for axis in "xyzw"}
            self._link_readers[link] = LayoutReader(self._layout, columns, _POSE_INDICES, stamped)
        return self._link_readers[link].read(rows, len(_POSE_INDICES))


class TransformReader:
    """Reads one topic of TFMessages.

    Attributes:
        malformed: How many messages were damaged so far. They are passed over.
    """

    def __init__(self, schema: Schema) -> None:
        self.malformed = 0
        self._schema = schema
        self._layouts_by_length: dict[int, list[_TfLayout]] = {}
        self._learnt_count = 0

    def read(
        self, messages: Sequence[bytes], wanted: Collection[TfLink] | None = None
    ) -> dict[TfLink, LinkTransforms]:
        """Read a block of messages.

        Args:
            messages: The block.
            wanted: The links to read, or None for all.

        Returns:
            The transforms of each wanted link that the block holds, in order of first appearance.

        Raises:
            ChannelError: The messages' definition is not that of a TFMessage.
        """
        parts: dict[TfLink, list[LinkTransforms]] = {}
        try:
            for layout, indices, rows in self._group_by_layout(PackedMessages.of(messages)):
                for link in layout.links:
                    if wanted is None or link in wanted:
                        stamps_ns, poses = layout.read(link, rows)
                        parts.setdefault(link, []).append(LinkTransforms(indices, stamps_ns, poses))
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise ChannelError("its definition of TFMessage has other fields.") from error
        merged = {link: _merge_in_order(own_parts) for link, own_parts in parts.items()}
        links = sorted(merged, key=lambda link: merged[link].message_indices[0])
        return {link: merged[link] for link in links}

    def _group_by_layout(
        self, messages: PackedMessages
    ) -> Iterator[tuple[_TfLayout, Offsets, Bytes]]:
        """Yield each layout, with the (K,) indices and (K, length) bytes of its messages."""
        for length in np.unique(messages.lengths).tolist():
            same_length = np.flatnonzero(messages.lengths == length)
            for start in range(0, len(same_length), _MESSAGES_AT_ONCE):
                indices = same_length[start : start + _MESSAGES_AT_ONCE]
                rows = gather_bytes(messages.buffer, messages.starts[indices], length)
                # Take the first message that is left, and with it all that share its layout.
                while len(indices):
                    layout = self._layout_of(rows[:1])
                    if layout is None:
                        self.malformed += 1
                        indices = indices[1:]
                        rows = rows[1:]
                        continue
                    has_layout = layout.matcher.matches(rows)
                    yield layout, indices[has_layout], rows[has_layout]
                    indices = indices[~has_layout]
                    rows = rows[~has_layout]

    def _layout_of(self, row: Bytes) -> _TfLayout | None:
        """Recognise or learn the layout of one (1, length) message. None if it is damaged."""
        length = row.shape[1]
        for layout in self._layouts_by_length.get(length, ()):
            if layout.matcher.matches_all(row):
                return layout
        try:
            layout = _TfLayout(self._schema, row.tobytes())
        except MalformedError:
            return None
        self._learnt_count += 1
        if self._learnt_count % _MAX_LAYOUTS == 0:
            self._layouts_by_length.clear()
        self._layouts_by_length.setdefault(length, []).append(layout)
        return layout


def _merge_in_order(parts: list[LinkTransforms]) -> LinkTransforms:
    """Merge one link's transforms from several layouts into the order of their messages."""
    if len(parts) == 1:
        return parts[0]
    message_indices = np.concatenate([part.message_indices for part in parts])
    stamps_ns = np.concatenate([part.stamps_ns for part in parts])
    poses = np.concatenate([part.poses for part in parts])
    order = np.argsort(message_indices, kind="stable")
    return LinkTransforms(message_indices[order], stamps_ns[order], poses[order])
