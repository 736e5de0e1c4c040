"""One SQLite file of a rosbag2 bag, in any schema from Foxy on."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

from contact_rig.messages.message import Message
from contact_rig.messages.schema import Schema
from contact_rig_data.bags.batch import Batch, to_batches
from contact_rig_data.bags.storage import TopicInfo, add_topic, offers_latched


def write_ahead_log(path: Path) -> Path:
    """Where a recorder that was killed leaves the messages it had not yet merged."""
    return path.with_name(path.name + "-wal")


class SqliteStorage:
    """Opens the file as immutable, unless it has a write-ahead log; give it a copy of those."""

    damaged = 0

    def __init__(self, path: Path) -> None:
        log = write_ahead_log(path)
        self.truncated = log.exists() and log.stat().st_size > 0
        self._uri = path.resolve().as_uri() + ("" if self.truncated else "?immutable=1")
        self._names: dict[int, str] = {}
        self.topics: dict[str, TopicInfo] = {}
        with closing(sqlite3.connect(self._uri, uri=True)) as database:
            database.row_factory = sqlite3.Row
            self._read_topics(database)
            query = "SELECT min(timestamp), max(timestamp) FROM messages"
            start_ns, end_ns = database.execute(query).fetchone()
        self.span = None if start_ns is None else (int(start_ns), int(end_ns))

    def _read_topics(self, database: sqlite3.Connection) -> None:
        schemas = {}
        if database.execute("PRAGMA table_info(message_definitions)").fetchall():
            query = "SELECT topic_type, encoded_message_definition, encoding"
            rows = database.execute(query + " FROM message_definitions")
            schemas = {row[0]: Schema(*row) for row in rows}
        counts = dict(database.execute("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"))
        for row in map(dict, database.execute("SELECT * FROM topics")):
            schema = schemas.get(row["type"], Schema(row["type"]))
            latched = offers_latched(row.get("offered_qos_profiles") or "")
            info = TopicInfo(schema, counts.get(row["id"], 0), latched, row["serialization_format"])
            self._names[row["id"]] = row["name"]
            add_topic(self.topics, row["name"], info)

    def batches(self, topics: Collection[str], from_ns: int) -> Iterator[Batch]:
        """The messages on ``topics``, in order of receive time."""
        return to_batches(self._messages(topics, from_ns))

    def _messages(self, topics: Collection[str], from_ns: int) -> Iterator[Message]:
        keys = [key for key, name in self._names.items() if name in topics]
        query = (
            "SELECT topic_id, timestamp, data FROM messages "
            f"WHERE topic_id IN ({','.join('?' * len(keys))}) AND timestamp >= ? "
            "ORDER BY timestamp, id"
        )
        with closing(sqlite3.connect(self._uri, uri=True)) as database:
            for key, time_ns, data in database.execute(query, [*keys, from_ns]):
                yield Message(self._names[key], time_ns, data)
