"""Messages in an encoding of DDS other than plain CDR."""

import numpy as np
import pytest
from builders import MS, T0, WRENCH, image, wrench, write_bag

from contact_rig.errors import ChannelError
from contact_rig.messages.decoder import Decoder
from contact_rig.messages.schema import Schema
from contact_rig.rig import Channel, message_types


def as_xcdr2(data):
    return b"\0\7" + data[2:]


@pytest.mark.parametrize(
    ("kind", "msgtype", "data"),
    [
        ("wrench", WRENCH, wrench(T0)),
        ("camera", message_types.IMAGE, image(T0, "mono8", 1, 1, b"a")),
    ],
)
def test_xcdr2_is_called_unsupported_and_not_damaged(kind, msgtype, data):
    decoder = Decoder("a", Channel(kind, "/a"), Schema.standard(msgtype))
    with pytest.raises(ChannelError, match=r"Channel 'a' .* XCDR2, which is unsupported"):
        decoder.decode([as_xcdr2(data)], [T0])


def test_one_odd_message_among_plain_ones_is_only_damaged():
    decoder = Decoder("a", Channel("wrench", "/a"), Schema.standard(WRENCH))
    samples = decoder.decode([wrench(T0), as_xcdr2(wrench(T0 + MS))], [T0, T0 + MS])
    assert decoder.malformed == 1 and np.isnan(samples.values[1]).all()


@pytest.mark.parametrize("command", ["inspect", "check"])
def test_commands_name_the_encoding_of_a_bag_in_xcdr2(cli, tmp_path, command):
    rows = [(T0 + n * MS, as_xcdr2(wrench(T0 + n * MS))) for n in range(50)]
    bag = write_bag(tmp_path / "bag", {"/wrench": (WRENCH, rows)})
    (tmp_path / "rig.yaml").write_text("name: a\nchannels: {a: {kind: wrench, topic: /wrench}}")
    for words in ((), ("--rig", tmp_path / "rig.yaml")):
        result = cli(command, bag, *words)
        assert "XCDR2" in result.out + result.err and "damaged" not in result.out + result.err
