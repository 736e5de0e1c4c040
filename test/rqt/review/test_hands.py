import numpy as np
import pytest
import trimesh
from builders import image, write_bag
from labelled import at
from PyQt5.QtCore import QPoint
from PyQt5.QtGui import QColor

from contact_rig.messages.hands import encode_contact_map, encode_hand, encode_hand_2d
from contact_rig.messages.types import build, encode, header
from contact_rig.rig import load_rig, message_types
from contact_rig_data.recording import Recording
from contact_rig_rqt.review.pictures import STAGE
from contact_rig_rqt.theme import LIGHT

RIG = """name: hands
channels:
  right: {kind: hand, topic: /right}
  left: {kind: hand, topic: /left}
  head: {kind: camera, topic: /head}
  right_2d: {kind: hand_2d, topic: /pixels, of: head}
  pose: {kind: object_pose, topic: /pose}
  touch: {kind: contact_map, topic: /touch}
objects:
  knife:
    mesh: knife.ply
    zones: {handle: {box: [[-1, -1, -1], [0, 1, 1]]}, blade: {box: [[0, -1, -1], [1, 1, 1]]}}
"""
POSE = "geometry_msgs/msg/PoseStamped"
FAN = np.array(
    [(0, 0, 0), *((0.01 * (f - 2) * j, 0, 0.03 * j) for f in range(5) for j in range(1, 5))]
)


def _pose(time_ns):
    place = build("geometry_msgs/msg/Point", x=0.0, y=0.0, z=0.45)
    turn = build("geometry_msgs/msg/Quaternion", x=0.0, y=0.0, z=0.5**0.5, w=0.5**0.5)
    pose = build("geometry_msgs/msg/Pose", position=place, orientation=turn)
    return encode(POSE, header=header(time_ns, "table"), pose=pose)


@pytest.fixture
def folder(tmp_path):
    """From 1 s on, the handle is touched, the little finger is occluded and the left is lost."""
    knife = trimesh.creation.box((0.2, 0.02, 0.02))
    knife.export(tmp_path / "knife.ply")
    (tmp_path / "rig.yaml").write_text(RIG)

    def stream(msgtype, make):
        return msgtype, [(at(ms), make(at(ms), ms >= 1000)) for ms in range(0, 2000, 50)]

    def right(t, late):
        hidden = (np.arange(21) > 16) & late
        return encode_hand(t, np.add(FAN, (0, 0, 0.3)), "right", "table", occluded=hidden)

    def left(t, late):
        return encode_hand(t, () if late else np.add(FAN, (0.2, 0, 0.3)), "left", "table")

    def touch(t, late):
        return encode_contact_map(t, (knife.vertices[:, 0] < 0) & late, "knife")

    streams = {
        "/right": stream(message_types.HAND, right),
        "/left": stream(message_types.HAND, left),
        "/head": stream(message_types.IMAGE, lambda t, _: image(t, "mono8", 60, 80, bytes(4800))),
        "/pixels": stream(
            message_types.HAND_2D, lambda t, _: encode_hand_2d(t, FAN[:, ::2] * 100 + 10)
        ),
        "/pose": stream(POSE, lambda t, _: _pose(t)),
        "/touch": stream(message_types.CONTACT_MAP, touch),
    }
    write_bag(tmp_path / "bag", streams)
    return tmp_path


def where(me, view, colour):
    return np.argwhere((me.screen.pixels(view) == QColor(colour).getRgb()[:3]).all(axis=2))


def test_two_hands_an_object_and_its_contacts_by_zone(user, folder):
    me = user(Recording(folder / "bag", load_rig(folder / "rig.yaml")), at="right:10")
    stage = me.desk.pictures.cards[STAGE].view
    assert me.cursor_ms == 500 and [hand.name for hand in stage.tableau.hands] == ["right", "left"]
    assert stage.tableau.bodies["knife"].placing @ (0.1, 0, 0, 1) == pytest.approx(
        (0, 0.1, 0.45, 1)
    )
    assert len(where(me, stage, LIGHT.curve(1))) and not len(where(me, stage, LIGHT.bad))
    me.go(1500)
    assert stage.caption_lines() == [
        "■ knife: 4 touched, handle 4, blade 0",
        "○ 4 occluded",
        "left: no data",
    ]
    touched = where(me, stage, LIGHT.bad)
    assert len(touched) and not len(where(me, stage, LIGHT.curve(1)))
    me.drag(stage, QPoint(50, 50), QPoint(150, 50))
    assert abs(where(me, stage, LIGHT.bad)[:, 1].mean() - touched[:, 1].mean()) > 5
    camera = me.desk.pictures.cards["head"].view
    drawn = where(me, camera, LIGHT.curve(2))
    scale = min(camera.width() / 80, camera.height() / camera.image.height())
    assert np.median(drawn[:, 1]) == pytest.approx(camera.width() / 2 + (10 - 40) * scale, abs=8)


def test_an_occluded_point_is_told_apart_without_colour(user, folder):
    me = user(Recording(folder / "bag", load_rig(folder / "rig.yaml")), at="1.5")
    stage = me.desk.pictures.cards[STAGE].view
    hollow = len(where(me, stage, LIGHT.curve(2)))
    stage.tableau.hands[0].occluded[:] = False
    assert len(where(me, stage, LIGHT.curve(2))) > hollow + 40


def test_a_missing_mesh_is_said_and_the_rest_is_shown(user, folder):
    (folder / "knife.ply").unlink()
    me = user(Recording(folder / "bag", load_rig(folder / "rig.yaml")), at="1.5")
    assert "knife.ply" in me.desk.problems.text() and me.desk.problems.isVisible()
    assert me.desk.pictures.cards[STAGE].view.caption_lines()[0] == "■ knife: 4 touched"
