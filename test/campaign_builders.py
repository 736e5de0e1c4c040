"""Small labelled sessions, and episodes with no session behind them."""

from dataclasses import replace
from itertools import count
from zlib import crc32

import numpy as np
from builders import MS, T0, WRENCH, joints, wrench, write_bag

from contact_rig.marks import Mark
from contact_rig.rig import message_types, parse_rig
from contact_rig.taxonomy import load_taxonomy
from contact_rig_data.campaign.facts import EpisodeFacts
from contact_rig_data.labels import MarkFile
from contact_rig_data.session import Provenance, Session

SLOT_NS = 1000 * MS
TAXONOMY = load_taxonomy()
_RIG = """
name: bench
channels:
  wrist: {kind: wrench, topic: /wrench}
  arm: {kind: joints, topic: /joints, model: UR5e}
  arm_command: {kind: joint_command, topic: /commands, of: arm}
capture: {%s}
"""


def make_session(path, episodes, operator="op_01", capture="", command_hz=25, **provenance):
    """``episodes`` are dicts of task, object, outcome, by, grasp, failure, force and discard.

    Each lasts 0.8 s. The folder's name decides when the session starts.
    """
    start_ns = T0 + crc32(path.name.encode()) % 10**6 * 100 * SLOT_NS
    about = {"source": "live", "consent": "form-1"} | provenance
    rig = parse_rig(_RIG % capture)
    bag = Session(Provenance(recorder="offline", operator=operator, **about), rig, TAXONOMY).create(
        path
    )
    ticks = np.arange(0, len(episodes) * SLOT_NS, 40 * MS).tolist()
    orders = np.arange(0, len(episodes) * SLOT_NS, round(SLOT_NS / command_hz)).tolist()

    def pressed(t):
        force = episodes[t // SLOT_NS].get("force", 10) * (300 * MS < t % SLOT_NS < 600 * MS)
        return wrench(start_ns + t, (3, 0, force - 8, 0, 0, 0))

    def posed(times):
        return [(start_ns + t, joints(start_ns + t, "ab", [t / 1e10, 0.5])) for t in times]

    streams = {
        "/wrench": (WRENCH, [(start_ns + t, pressed(t)) for t in ticks]),
        "/joints": (message_types.JOINT_STATE, posed(ticks)),
        "/commands": (message_types.JOINT_STATE, posed(orders)),
    }
    write_bag(bag, streams)
    ids = count(1)
    for index, labels in enumerate(episodes):
        add_marks(path, _marks(index, start_ns + index * SLOT_NS + 40 * MS, ids, labels))
    return path


def add_marks(session, marks):
    file = MarkFile(session)
    file.append(marks)
    file.close()


def _marks(index, time_ns, ids, labels):
    def mark(kind, label="", ms=0, **rest):
        return Mark(kind, label, time_ns + ms * MS, next(ids), index, **rest)

    start = mark("start", labels.get("task", "pick_place"), object=labels.get("object", "wood_box"))
    marks = [
        replace(
            start, by=labels.get("by", ""), text=TAXONOMY.instruction(start.label, start.object)
        ),
        mark("subtask", "reach"),
    ]
    marks.append(mark("grasp", labels.get("grasp", "pinch"), 100))
    if "failure" in labels:
        marks.append(mark("failure", labels["failure"], 400))
        marks.append(mark("recovery", "success", 500, target=marks[-1].id))
    marks.append(mark("end", labels.get("outcome", "success"), 800))
    return marks + [mark("discard", ms=850)] * labels.get("discard", False)


def facts(session, index, seconds=5.0, **labels):
    start_ns = T0 + crc32(f"{session}/{index}".encode()) * 1000
    return EpisodeFacts(str(session), index, start_ns, start_ns + round(seconds * 1e9), **labels)
