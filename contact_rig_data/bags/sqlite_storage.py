"""One SQLite file of a rosbag2 bag, in any schema from Foxy on.

Rows go to arrays in bulk. ``inspect`` then takes a fifth of the time of decoding with rosbags.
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
from contact_rig_data.bags.batch import OBJECT_BYTES, STRETCH_BYTES, Span, Stretch
from contact_rig_data.bags.storage import TopicInfo, add_topic, offers_latched

_TABLES = ("topics", "messages", "message_definitions")
_MAX_FETCH = 128
# GROUP BY sorts all rows. For up to this many topics, a sum for each is quicker.
_FEW_TOPICS = 4


def write_ahead_log(path: Path) -> Path:
    """Where a recorder that was killed leaves the messages it had not yet merged."""
    return path.with_name(path.name + "-wal")


class SqliteStorage:
    """Opens the file as immutable, unless it has a write-ahead log; give it a copy of those."""

    damaged = promised = 0

    def __init__(self, path: Path) -> None:
        log = write_ahead_log(path)
        self.truncated = log.exists() and log.stat().st_size > 0
        self._uri = path.resolve().as_uri() + ("" if self.truncated else "?immutable=1")
        self._names: dict[int, str] = {}
        self.topics: dict[str, TopicInfo] = {}
        with closing(sqlite3.connect(self._uri, uri=True)) as database:
            database.text_factory = lambda text: text.decode("utf-8", "replace")
            _check_tables(database)
            self._read_topics(database)
            # Apart, each is one look-up in the index of timestamps.
            query = "SELECT (SELECT min(timestamp) FROM messages), max(timestamp) FROM messages"
            span = database.execute(query).fetchone()
        if not all(isinstance(time_ns, int | None) for time_ns in span):
            raise BagError("a receive time is not a whole number.")
        self.span = None if None in span else (span[0], span[1])

    def _read_topics(self, database: sqlite3.Connection) -> None:
        schemas = {}
        if database.execute("PRAGMA table_info(message_definitions)").fetchall():
            query = "SELECT topic_type, encoded_message_definition, encoding"
            rows = database.execute(query + " FROM message_definitions")
            texts = ([str(cell or "") for cell in row] for row in rows)
            schemas = {name: Schema(name, text, language) for name, text, language in texts}
        counts = _count(database)
        columns = {row[1] for row in database.execute("PRAGMA table_info(topics)")}
        qos = "offered_qos_profiles" if "offered_qos_profiles" in columns else "''"
        query = f"SELECT id, name, type, serialization_format, {qos} FROM topics"
        for key, *cells in database.execute(query):
            name, msgtype, form, offered = map(str, cells)
            schema = schemas.get(msgtype, Schema(msgtype))
            info = TopicInfo(schema, counts.pop(key, 0), offers_latched(offered), form)
            self._names[key] = name
            add_topic(self.topics, name, info)
        self.damaged = int(bool(counts))  # Messages of no topic cannot be read.

    def stretches(self, topics: Collection[str], span: Span) -> Iterator[Stretch]:
        """The messages on ``topics``, in order of receive time."""
        keys = [key for key, name in self._names.items() if name in topics]
        query = (
            "SELECT topic_id, timestamp, CAST(data AS BLOB) FROM messages "
            f"WHERE topic_id IN ({','.join('?' * len(keys))}) "
            "AND timestamp BETWEEN ? AND ? ORDER BY timestamp, id"
        )
        with closing(sqlite3.connect(self._uri, uri=True, check_same_thread=False)) as database:
            cursor = database.execute(query, [*keys, *span])
            try:
                while cells := _fetch(cursor):
                    yield self._stretch(cells[0::3], cells[1::3], cells[2::3])
            except (TypeError, ValueError, KeyError, OverflowError) as error:
                raise BagError("its table of messages is damaged.") from error

    def _stretch(self, keys: list[int], times: list[int], bodies: list[bytes]) -> Stretch:
        time_ns, packed = np.fromiter(times, np.int64, len(times)), PackedMessages.of(bodies)
        if keys.count(keys[0]) == len(keys):
            return {self._names[keys[0]]: (time_ns, packed)}
        owners, masks = np.array(keys), dict[str, Mask]()
        for key in set(keys):
            masks[self._names[key]] = masks.get(self._names[key], False) | (owners == key)
        return {name: (time_ns[rows], packed[rows]) for name, rows in masks.items()}


def _count(database: sqlite3.Connection) -> dict[int | None, int]:
    """The messages of each topic ID that has any. Under None are those that no topic claims."""
    keys = [key for (key,) in database.execute("SELECT DISTINCT id FROM topics")]
    if len(keys) > _FEW_TOPICS:
        return dict(database.execute("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"))
    query = f"SELECT count(*){', sum(topic_id = ?)' * len(keys)} FROM messages"
    total, *counts = (count or 0 for count in database.execute(query, keys).fetchone())
    pairs = zip([*keys, None], [*counts, total - sum(counts)], strict=True)
    return {key: count for key, count in pairs if count}


def _fetch(cursor: sqlite3.Cursor) -> list[Any]:
    """The cells of the next rows. Small rows come many at a time, and images one by one."""
    cells: list[Any] = []
    size, count = 0, 1
    while size < STRETCH_BYTES and (rows := cursor.fetchmany(count)):
        before = len(cells)
        cells += chain.from_iterable(rows)
        added = sum(map(len, cells[before + 2 :: 3])) + OBJECT_BYTES * len(rows)
        size, count = size + added, min(2 * count, _MAX_FETCH) if added < 1 << 20 else 1
    return cells


def _check_tables(database: sqlite3.Connection) -> None:
    """Views, virtual tables and generated columns are programs, and a bag has none."""
    query = "SELECT lower(name), type = 'table' AND rootpage > 0 FROM sqlite_master"
    plain = dict(database.execute(query + " WHERE type IN ('table', 'view')"))
    if not plain.keys() >= set(_TABLES[:2]):
        raise BagError("it is an SQLite file, but lacks rosbag2's tables of topics and messages.")
    for name in plain.keys() & _TABLES:
        if not plain[name] or any(r[6] for r in database.execute(f"PRAGMA table_xinfo({name})")):
            raise BagError(f"its '{name}' is computed, where rosbag2 has a plain table.")
