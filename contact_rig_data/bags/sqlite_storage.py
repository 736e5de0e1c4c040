"""Read one SQLite file of a rosbag2 bag, in any of its layouts from Foxy on.

The file has a table ``topics``, and a table ``messages`` whose rows hold a topic's ID, a receive
time and the data. From Iron on it also has ``message_definitions``.

Rows are turned into arrays in bulk. ``inspect`` then takes a fifth of the time that decoding with
rosbags would.
"""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from contact_rig.errors import BagError
from contact_rig.messages.message import PackedMessages
from contact_rig.messages.schema import Schema
from contact_rig.samples import Mask
from contact_rig_data.bags.storage import TopicInfo, add_topic, offers_latched
from contact_rig_data.bags.stretches import MESSAGE_OVERHEAD_BYTES, STRETCH_BYTES, Span, Stretch

_REQUIRED_TABLES = ("topics", "messages")
_TABLES = (*_REQUIRED_TABLES, "message_definitions")
# The most rows that are fetched in one call. It bounds the memory if small messages are suddenly
# followed by images. Chosen by judgement.
_MAX_FETCH_ROWS = 128
# After a fetch of this size, rows are fetched one at a time again. Chosen by judgement.
_LARGE_FETCH_BYTES = 1 << 20
# Counting with GROUP BY sorts all rows. For up to this many topics, a sum for each is quicker.
_MAX_SUMMED_TOPICS = 4
# The column of ``PRAGMA table_xinfo`` that is not 0 for a hidden or generated column.
_XINFO_HIDDEN = 6


def write_ahead_log(path: Path) -> Path:
    """Return the file in which a killed recorder leaves the messages that it had not yet merged."""
    return path.with_name(path.name + "-wal")


class SqliteStorage:
    """One SQLite file, as a ``Storage``.

    Args:
        path: The file. It is opened as immutable, unless it has a write-ahead log. SQLite merges
            such a log into the file, so pass a copy of both, and never the original.

    Raises:
        BagError: The database is not a rosbag2 bag.
        sqlite3.Error: The file is corrupt, or is no database.
    """

    # The file states no count of its own.
    promised_count = 0

    def __init__(self, path: Path) -> None:
        log = write_ahead_log(path)
        self.truncated = log.exists() and log.stat().st_size > 0
        self.damaged = 0
        self.topics: dict[str, TopicInfo] = {}
        self._topic_names: dict[int, str] = {}
        self._uri = path.resolve().as_uri()
        if not self.truncated:
            self._uri += "?immutable=1"
        with closing(sqlite3.connect(self._uri, uri=True)) as database:
            database.text_factory = lambda text: text.decode("utf-8", "replace")
            _check_tables(database)
            self._read_topics(database)
            self.span = _read_span(database)

    def stretches(self, topics: Collection[str], span: Span) -> Iterator[Stretch]:
        """Yield the messages on ``topics`` during ``span``, in order of receive time.

        Raises:
            BagError: A row holds something other than a message.
        """
        topic_ids = [topic_id for topic_id, name in self._topic_names.items() if name in topics]
        placeholders = ",".join("?" * len(topic_ids))
        query = (
            "SELECT topic_id, timestamp, CAST(data AS BLOB) FROM messages "
            f"WHERE topic_id IN ({placeholders}) "
            "AND timestamp BETWEEN ? AND ? ORDER BY timestamp, id"
        )
        # Each read has its own connection, which whichever thread advances the read may use.
        with closing(sqlite3.connect(self._uri, uri=True, check_same_thread=False)) as database:
            cursor = database.execute(query, [*topic_ids, *span])
            try:
                while cells := _fetch_cells(cursor):
                    yield self._to_stretch(cells[0::3], cells[1::3], cells[2::3])
            except (TypeError, ValueError, KeyError, OverflowError) as error:
                raise BagError("its table of messages is damaged.") from error

    def _read_topics(self, database: sqlite3.Connection) -> None:
        schemas = _read_schemas(database)
        counts = _count_messages(database)
        columns = {row[1] for row in database.execute("PRAGMA table_info(topics)")}
        qos_column = "offered_qos_profiles" if "offered_qos_profiles" in columns else "''"
        query = f"SELECT id, name, type, serialization_format, {qos_column} FROM topics"
        for topic_id, *cells in database.execute(query):
            name, msgtype, serialization, qos_text = map(str, cells)
            schema = schemas.get(msgtype, Schema(msgtype))
            count = counts.pop(topic_id, 0)
            info = TopicInfo(schema, count, offers_latched(qos_text), serialization)
            self._topic_names[topic_id] = name
            add_topic(self.topics, name, info)
        if counts:  # These messages belong to no topic, and cannot be read.
            self.damaged = 1

    def _to_stretch(self, topic_ids: list[int], times: list[int], contents: list[bytes]) -> Stretch:
        """Split the columns of some rows by topic. Several IDs may have the same topic."""
        times_ns = np.fromiter(times, np.int64, len(times))
        messages = PackedMessages.of(contents)
        if topic_ids.count(topic_ids[0]) == len(topic_ids):
            return {self._topic_names[topic_ids[0]]: (times_ns, messages)}

        id_of_row = np.array(topic_ids)
        rows_of_topic: dict[str, Mask] = {}
        for topic_id in set(topic_ids):
            name = self._topic_names[topic_id]
            rows = id_of_row == topic_id
            if name in rows_of_topic:
                rows |= rows_of_topic[name]
            rows_of_topic[name] = rows
        return {name: (times_ns[rows], messages[rows]) for name, rows in rows_of_topic.items()}


def _check_tables(database: sqlite3.Connection) -> None:
    """Raise ``BagError`` unless the database has rosbag2's tables, and they hold plain data.

    A view, a virtual table or a generated column is a program, which might never end.
    """
    query = (
        "SELECT lower(name), type = 'table' AND rootpage > 0 FROM sqlite_master "
        "WHERE type IN ('table', 'view')"
    )
    is_stored = dict(database.execute(query))
    if not all(name in is_stored for name in _REQUIRED_TABLES):
        raise BagError("it is an SQLite file, but lacks rosbag2's tables of topics and messages.")
    for name in _TABLES:
        if name in is_stored and (not is_stored[name] or _has_generated_column(database, name)):
            raise BagError(f"its '{name}' is computed, where rosbag2 has a plain table.")


def _has_generated_column(database: sqlite3.Connection, table: str) -> bool:
    return any(column[_XINFO_HIDDEN] for column in database.execute(f"PRAGMA table_xinfo({table})"))


def _read_schemas(database: sqlite3.Connection) -> dict[str, Schema]:
    """Return the definitions in the file by their type's name. Files from before Iron have none."""
    if not database.execute("PRAGMA table_info(message_definitions)").fetchall():
        return {}
    schemas = {}
    query = "SELECT topic_type, encoded_message_definition, encoding FROM message_definitions"
    for row in database.execute(query):
        msgtype, definition, language = [str(cell or "") for cell in row]
        schemas[msgtype] = Schema(msgtype, definition, language)
    return schemas


def _read_span(database: sqlite3.Connection) -> Span | None:
    """Return the first and the last receive time, or None if there is no message."""
    # In separate SELECTs, each is one look-up in the index of timestamps. In one, all is scanned.
    query = "SELECT (SELECT min(timestamp) FROM messages), max(timestamp) FROM messages"
    first_ns, last_ns = database.execute(query).fetchone()
    if first_ns is None or last_ns is None:
        return None
    if not isinstance(first_ns, int) or not isinstance(last_ns, int):
        raise BagError("a receive time is not a whole number.")
    return first_ns, last_ns


def _count_messages(database: sqlite3.Connection) -> dict[int | None, int]:
    """Return the number of messages of each topic ID that has any.

    Messages that belong to no topic are counted too, under their own ID or under None.
    """
    topic_ids = [topic_id for (topic_id,) in database.execute("SELECT DISTINCT id FROM topics")]
    if len(topic_ids) > _MAX_SUMMED_TOPICS:
        return dict(database.execute("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"))

    sums = ", sum(topic_id = ?)" * len(topic_ids)
    row = database.execute(f"SELECT count(*){sums} FROM messages", topic_ids).fetchone()
    total, *counts = [cell or 0 for cell in row]  # A sum over no rows is NULL.
    pairs = [*zip(topic_ids, counts, strict=True), (None, total - sum(counts))]
    return {topic_id: count for topic_id, count in pairs if count}


def _fetch_cells(cursor: sqlite3.Cursor) -> list[Any]:
    """Fetch the rows of one stretch, as a flat list of topic ID, time, data, topic ID, and so on.

    A row's size is not known until it is fetched. So the number of rows in a fetch doubles while
    they are small, and falls back to one when they are large, as images are.
    """
    cells: list[Any] = []
    total_bytes = 0
    rows_per_fetch = 1
    while total_bytes < STRETCH_BYTES:
        rows = cursor.fetchmany(rows_per_fetch)
        if not rows:
            break
        first_data_cell = len(cells) + 2
        cells += chain.from_iterable(rows)
        data_bytes = sum(map(len, cells[first_data_cell::3]))
        fetched_bytes = data_bytes + MESSAGE_OVERHEAD_BYTES * len(rows)
        total_bytes += fetched_bytes
        if fetched_bytes < _LARGE_FETCH_BYTES:
            rows_per_fetch = min(2 * rows_per_fetch, _MAX_FETCH_ROWS)
        else:
            rows_per_fetch = 1
    return cells
