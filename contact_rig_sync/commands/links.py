"""Which measured channels a command drives, and which joints of them."""

from collections.abc import Mapping

from contact_rig.rig import Rig
from contact_rig.rig.pairing import CommandLink, pair_joints
from contact_rig.samples import Samples
from contact_rig_sync.commands.held import HeldCommand


def links_of(
    rig: Rig, name: str, command: HeldCommand, measured: Mapping[str, Samples]
) -> list[CommandLink]:
    """What the command ``name`` drives, among the ``measured`` channels that have samples.

    The list is empty if the rig file leaves it open.
    """
    if rig.channels[name].spec.per_joint:
        joints = {each: own.names("position") for each, own in measured.items() if len(own)}
        return pair_joints(rig, name, list(dict.fromkeys(command.items)), joints).links
    owner = rig.owner_of(name)
    return [CommandLink(owner)] if owner and len(measured.get(owner, ())) else []
