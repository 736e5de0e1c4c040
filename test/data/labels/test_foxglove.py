import json
import re
from pathlib import Path

from contact_rig import topics
from contact_rig.events import Event
from contact_rig.messages.schema import Schema
from contact_rig_data.recording import Recording
from contact_rig_events import ContactState

LAYOUT = json.loads((Path(__file__).parents[3] / "config/foxglove/contact_rig.json").read_text())
PANELS = LAYOUT["configById"]
PATH = re.compile(r'(/[\w/]+)(?:\{(\w+)=="(\w+)"\})?((?:\.\w+)+)(?:\[(\d+|:)\])?')
LIVE_ONLY = {topics.EVENTS: Event("slip", 1), topics.CONTACT_STATE: ContactState(1, "", "free")}


def leaves(node):
    return [node] if isinstance(node, str) else leaves(node["first"]) + leaves(node["second"])


def test_every_panel_is_placed_once():
    assert sorted(leaves(LAYOUT["layout"])) == sorted(PANELS)
    assert PANELS["DiagnosticSummary!health"]["topicToRender"] == topics.DIAGNOSTICS.name


def test_every_path_leads_to_values_in_a_simulated_session(simulated):
    reader = Recording(simulated(episodes=1, optical=True)).reader
    live = {t.name: [Schema.standard(t.msgtype).decode(m.encode())] for t, m in LIVE_ONLY.items()}
    for series in (series for panel in PANELS.values() for series in panel.get("paths", ())):
        path = series["value"]
        topic, key, wanted, fields, index = PATH.fullmatch(path).groups()
        messages = live.get(topic) or (
            reader.topics[topic].schema.decode(m.data) for m in reader.messages([topic])
        )
        value = next(m for m in messages if not key or getattr(m, key) == wanted)
        assert series["timestampMethod"] == "receiveTime" or value.header.stamp, path
        for name in fields[1:].split("."):
            value = getattr(value, name)
        value = value[int(index.replace(":", "0"))].item() if index else value
        assert isinstance(value, str | float), path
    for mode in (panel["imageMode"] for panel in PANELS.values() if "imageMode" in panel):
        assert reader.topics[mode["imageTopic"]].schema.msgtype.endswith("Image")
        assert reader.topics[mode["calibrationTopic"]].schema.msgtype.endswith("CameraInfo")
