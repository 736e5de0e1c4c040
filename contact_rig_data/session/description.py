"""A session folder: ``session.yaml``, written at the start, and the bag."""

import os
import platform
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timezone
from importlib import metadata
from itertools import chain, islice
from pathlib import Path
from typing import Any

from contact_rig import __version__, topics
from contact_rig.errors import BagError, too_new
from contact_rig.files.atomic import check_new_folder
from contact_rig.messages.message import Message
from contact_rig.messages.schema import Schema
from contact_rig.messages.types import encode
from contact_rig.rig import Rig, parse_rig
from contact_rig.taxonomy import Taxonomy
from contact_rig.topics import Topic
from contact_rig.yaml_schema import parse
from contact_rig_data.bags.writer import Writer, yaml_text
from contact_rig_data.session.meshes import check_meshes, copy_meshes, stored

FORMAT_VERSION = 1
SESSION_FILE = "session.yaml"
BAG_FOLDER = "bag"
_PACKAGES = ("numpy", "mcap", "rosbags", "rclpy", "ros-rclpy", "rosbag2_py", "mujoco")


def _versions() -> dict[str, str]:
    versions = {"contact_rig": __version__, "python": platform.python_version()}
    versions |= {k: v for k in ("ROS_DISTRO", "RMW_IMPLEMENTATION") if (v := os.environ.get(k))}
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def _now() -> str:
    """To the microsecond, so that it tells a session from every other one."""
    return datetime.now(timezone.utc).isoformat(timespec="microseconds")


@dataclass(frozen=True)
class Original:
    """A recording that was replayed. A bag that is no session has only its ``id``."""

    id: str
    created: str = ""
    operator: str = ""


@dataclass(frozen=True)
class PreflightPass:
    """A passed preflight, as a session records it: when it ended, and how long it recorded."""

    time: str
    seconds: float
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Provenance:
    """Where a session came from. Sensor models and the capture method are in its rig.

    Attributes:
        source: ``live``, ``replay``, ``simulation`` or ``import``.
        operator: A pseudonym.
        override: Why it was recorded without a preflight pass.
        originals: Of a replay, the recording that was replayed, after any that it came from.
    """

    source: str
    recorder: str
    purpose: str = "production"
    operator: str = ""
    consent: str = ""
    preflight: PreflightPass | None = None
    override: str = ""
    created: str = field(default_factory=_now)
    software: dict[str, str] = field(default_factory=_versions)
    originals: tuple[Original, ...] = ()


@dataclass(frozen=True)
class Session:
    """The content of ``session.yaml``. The bag repeats it on ``/contact_rig/session``."""

    provenance: Provenance
    rig: Rig
    taxonomy: Taxonomy | None = None
    format_version: int = FORMAT_VERSION

    @classmethod
    def parse(cls, text: str, source: str) -> "Session":
        """Read the text of a ``session.yaml``. ``source`` names it in errors."""
        version = re.search(r"^format_version: *(\d+)", text, re.MULTILINE)
        if version and int(version[1]) > FORMAT_VERSION:
            raise BagError(too_new(source, version[1], FORMAT_VERSION, "session format"))
        session = parse(cls, text, source)
        return replace(session, rig=stored(session.rig))  # It may name no file outside itself.

    def omissions(self) -> list[str]:
        """The provenance that a dataset's users will ask for, and that nobody has given."""
        capture = self.rig.capture
        sensors = self.rig.where(lambda spec: not spec.is_command)
        unnamed = ", ".join(name for name, channel in sensors.items() if not channel.model)
        given = {
            "--operator": self.provenance.operator,
            "--consent": self.provenance.consent,
            "capture.licence": capture.licence,
            "capture.method": capture.method,
            "capture.force_feedback": capture.method != "teleoperation"
            or capture.force_feedback is not None,
            f"the model of {unnamed}": not unnamed,
        }
        return [name for name, value in given.items() if not value]

    def text(self) -> str:
        """The session as YAML, with the rig's defaults written out."""
        content = asdict(replace(self, rig=stored(self.rig)), dict_factory=_without_unset)
        if not self.rig.objects:  # Releases that know no objects can then read it.
            del content["rig"]["objects"]
        if not self.provenance.originals:
            del content["provenance"]["originals"]
        return yaml_text({"format_version": 0} | content)

    def encode(self) -> bytes:
        """The session as a message for ``/contact_rig/session``."""
        return encode(topics.SESSION.msgtype, data=self.text())

    def create(self, folder: Path) -> Path:
        """Make the session's folder with its meshes, and return the path for its bag."""
        check_new_folder(folder)
        check_meshes(self.rig)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            copy_meshes(self.rig, folder)
            with (folder / SESSION_FILE).open("x", encoding="utf-8") as file:
                file.write(self.text())
        except OSError as error:
            raise BagError(f"Cannot create the session {folder}: {error.strerror}.") from error
        return folder / BAG_FOLDER


def _without_unset(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in pairs if value is not None and value != ""}


def bag_folders(session: Path) -> list[Path]:
    """A session's bags: ``bag``, and ``bag_1``... where the recorder was restarted."""
    folders = [
        path for path in session.glob(f"{BAG_FOLDER}*") if re.fullmatch(r"bag(_\d+)?", path.name)
    ]
    filled = [folder for folder in folders if any(folder.glob("*"))]
    return sorted(filled, key=lambda path: (len(path.name), path.name)) or [session / BAG_FOLDER]


def write_session(
    path: Path | str,
    rig_text: str,
    declared: Iterable[Topic],
    messages: Iterable[Message],
    source: str,
    taxonomy: Taxonomy | None = None,
) -> None:
    """Write a session with no ROS, from messages of standard types in order of receive time."""
    session = Session(Provenance(source, "offline"), parse_rig(rig_text), taxonomy)
    rest = iter(messages)
    first = list(islice(rest, 1))
    description = Message(topics.SESSION.name, first[0].time_ns if first else 0, session.encode())
    bag = session.create(Path(path))
    try:
        with Writer(bag) as writer:
            for topic in (topics.SESSION, *declared):
                writer.add_topic(topic.name, Schema.standard(topic.msgtype), topic.latched)
            for message in chain([description], first, rest):
                writer.write(message)
    except BaseException:  # A part would look like a whole session.
        shutil.rmtree(bag.parent, ignore_errors=True)
        raise
