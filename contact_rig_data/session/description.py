"""The content of ``session.yaml``, and creating a session.

The file says where a session came from, and holds its rig and its taxonomy. It is written before
the first message and never changed. The bag repeats it on ``/contact_rig/session``, so a bag that
is copied out of its session still knows its rig.

The fields of the dataclasses here are the file's keys.
"""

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

from contact_rig import __version__, topics, yaml_schema
from contact_rig.errors import BagError, too_new
from contact_rig.files.atomic import check_new_folder
from contact_rig.messages.message import Message
from contact_rig.messages.schema import Schema
from contact_rig.messages.types import encode
from contact_rig.rig import Rig, parse_rig
from contact_rig.taxonomy import Taxonomy
from contact_rig.topics import Topic
from contact_rig.yaml_syntax import yaml_text
from contact_rig_data.bags import Writer
from contact_rig_data.session.folder import (
    BAG_FOLDER,
    SESSION_FILE,
    check_meshes,
    copy_meshes,
    with_session_mesh_paths,
)

# The format of ``session.yaml`` that this release writes, and the latest that it reads.
FORMAT_VERSION = 1

# The environment variables and the packages that a session records, where they are present.
_RECORDED_VARIABLES = ("ROS_DISTRO", "RMW_IMPLEMENTATION")
_RECORDED_PACKAGES = ("numpy", "mcap", "rosbags", "rclpy", "ros-rclpy", "rosbag2_py", "mujoco")


def _software_versions() -> dict[str, str]:
    """Return the versions of the software that is recording, by name."""
    versions = {"contact_rig": __version__, "python": platform.python_version()}
    for name in _RECORDED_VARIABLES:
        if value := os.environ.get(name):
            versions[name] = value
    for name in _RECORDED_PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def _creation_time() -> str:
    """Return the time to the microsecond, so that it tells a session from every other one."""
    return datetime.now(timezone.utc).isoformat(timespec="microseconds")


@dataclass(frozen=True)
class Original:
    """A recording that was replayed to make a session.

    Attributes:
        id: What identifies it in a campaign.
        created: When it was recorded. It is empty for a bag that is no session.
        operator: Its operator's pseudonym. It is empty for such a bag too.
    """

    id: str
    created: str = ""
    operator: str = ""


@dataclass(frozen=True)
class PreflightPass:
    """A preflight that the rig passed, as a session records it.

    Attributes:
        time: When the preflight ended, in ISO 8601.
        seconds: For how long it recorded.
        warnings: What it found that did not fail it.
    """

    time: str
    seconds: float
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Provenance:
    """Where a session came from. The sensors' models and the capture method are in its rig.

    Attributes:
        source: ``live``, ``replay``, ``simulation`` or ``import``.
        recorder: What wrote the bag. It is ``offline`` if no ROS was involved.
        purpose: ``production``, ``preflight`` or ``calibration``.
        operator: The operator's pseudonym.
        consent: A reference to the operator's consent, such as the number of a form.
        preflight: The preflight that the rig had passed, if any.
        override: Why it was recorded without one.
        created: When it was begun, in ISO 8601 and UTC.
        software: The versions of the software that recorded it, by name.
        originals: For a replay, the recordings that it descends from. The last was replayed.
    """

    source: str
    recorder: str
    purpose: str = "production"
    operator: str = ""
    consent: str = ""
    preflight: PreflightPass | None = None
    override: str = ""
    created: str = field(default_factory=_creation_time)
    software: dict[str, str] = field(default_factory=_software_versions)
    originals: tuple[Original, ...] = ()


@dataclass(frozen=True)
class Session:
    """The content of ``session.yaml``.

    Attributes:
        provenance: Where the session came from.
        rig: The rig that it was recorded with.
        taxonomy: The labels that its operator could choose from, if it had any.
        format_version: The version of the file's format.
    """

    provenance: Provenance
    rig: Rig
    taxonomy: Taxonomy | None = None
    format_version: int = FORMAT_VERSION

    @classmethod
    def parse(cls, text: str, source: str) -> "Session":
        """Read the text of a ``session.yaml``. ``source`` names it in errors.

        Raises:
            BagError: A later release wrote it, in a format that this one does not know.
            ConfigError: It is not valid.
        """
        # The version is looked at first, as a later format may have keys that would be refused.
        version = re.search(r"^format_version: *(\d+)", text, re.MULTILINE)
        if version and int(version[1]) > FORMAT_VERSION:
            raise BagError(too_new(source, version[1], FORMAT_VERSION, "session format"))
        session = yaml_schema.parse(cls, text, source)
        # Whatever the text says, a session may name no file outside its own folder.
        return replace(session, rig=with_session_mesh_paths(session.rig))

    def omissions(self) -> list[str]:
        """Return what a dataset's users will ask for and nobody has given, by its option or key."""
        capture = self.rig.capture
        sensors = self.rig.where(lambda spec: not spec.is_command)
        without_model = [name for name, channel in sensors.items() if not channel.model]
        omitted = []
        if not self.provenance.operator:
            omitted.append("--operator")
        if not self.provenance.consent:
            omitted.append("--consent")
        if not capture.licence:
            omitted.append("capture.licence")
        if not capture.method:
            omitted.append("capture.method")
        if capture.method == "teleoperation" and capture.force_feedback is None:
            omitted.append("capture.force_feedback")
        if without_model:
            omitted.append(f"the model of {', '.join(without_model)}")
        return omitted

    def text(self) -> str:
        """Return the session as YAML, with the rig's defaults written out."""
        stored = replace(self, rig=with_session_mesh_paths(self.rig))
        content = asdict(stored, dict_factory=_without_unset)
        # Without these keys, releases that do not know them can still read the session.
        if not self.rig.objects:
            del content["rig"]["objects"]
        if not self.provenance.originals:
            del content["provenance"]["originals"]
        return yaml_text({"format_version": content.pop("format_version"), **content})

    def encode(self) -> bytes:
        """Return the session as a serialised message for ``/contact_rig/session``."""
        return encode(topics.SESSION.msgtype, data=self.text())

    def create(self, folder: Path) -> Path:
        """Make the session's folder with ``session.yaml`` and the meshes.

        Returns:
            The path for its bag, which does not exist yet.

        Raises:
            BagError: The folder is not absent or empty, or cannot be written.
            ConfigError: A mesh of the rig does not exist.
        """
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
    """Make a dict of a dataclass's fields, without those that are None or empty text."""
    return {key: value for key, value in pairs if value is not None and value != ""}


def write_session(
    path: Path | str,
    rig_text: str,
    declared: Iterable[Topic],
    messages: Iterable[Message],
    source: str,
    taxonomy: Taxonomy | None = None,
) -> None:
    """Write a whole session without ROS. If writing its bag fails, the folder is removed.

    Args:
        path: The new folder. It must be absent or empty.
        rig_text: The text of the rig file.
        declared: The topics of the messages. Their types must be standard ones, or ours.
        messages: The serialised messages, in order of receive time.
        source: What ``Provenance.source`` is to say.
        taxonomy: The labels that the session's marks use, if it has any.
    """
    session = Session(Provenance(source, "offline"), parse_rig(rig_text), taxonomy)
    # The description takes the time of the first message, so that it does not lengthen the bag.
    remaining = iter(messages)
    first = list(islice(remaining, 1))
    start_ns = first[0].time_ns if first else 0
    description = Message(topics.SESSION.name, start_ns, session.encode())

    bag = session.create(Path(path))
    try:
        with Writer(bag) as writer:
            for topic in (topics.SESSION, *declared):
                writer.add_topic(topic.name, Schema.standard(topic.msgtype), topic.latched)
            for message in chain([description], first, remaining):
                writer.write(message)
    except BaseException:  # What has been written would look like a whole session.
        shutil.rmtree(bag.parent, ignore_errors=True)
        raise
