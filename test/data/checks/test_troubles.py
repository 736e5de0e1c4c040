from builders import MS, T0, WRENCH, wrench

from contact_rig import topics
from contact_rig.incidents import Incident, append_incident
from contact_rig.marks import Mark
from contact_rig.messages.message import Message
from contact_rig.topics import Topic
from contact_rig_data.session import write_session


def test_crashes_and_flags_are_reported(cli, tmp_path):
    marks = [
        Mark("start", "pick_place", T0, 1, 0),
        Mark("flag", "stopped", T0 + 50 * MS, 2, 0, channel="wrist"),
        Mark("end", "success", T0 + 99 * MS, 3, 0),
        Mark("discard", "", T0 + 99 * MS, 4, 0),
    ]
    messages = [Message("/w", T0 + i * MS, wrench(T0 + i * MS, [i % 7] * 6)) for i in range(100)]
    messages += [Message(topics.MARKS.name, T0 + 99 * MS, mark.encode()) for mark in marks]
    rig, session = "name: r\nchannels:\n  wrist: {kind: wrench, topic: /w}", tmp_path / "s"
    write_session(session, rig, [Topic("/w", WRENCH), topics.MARKS], messages, "test")
    for end_ns in (None, T0 + 1500 * MS):
        append_incident(session, Incident("sync", "The node died.", T0, end_ns))
    findings = {
        finding["code"]: finding for finding in cli("check", session, "--json").json["findings"]
    }
    assert findings["crash"]["message"] == "The node died. It was back after 1.5 s."
    assert (findings["flagged"]["channel"], findings["flagged"]["episode"]) == ("wrist", 0)
    assert "success, discarded" in cli("check", session).out
    assert "success, discarded" in (session / "check.html").read_text()
    assert "1 discarded" in cli("inspect", session).out
