"""Flags for the episodes during which a channel stopped or slowed."""

from contact_rig import topics
from contact_rig.marks import Mark
from contact_rig.messages.types import decode
from contact_rig_sync.diagnostics import STATUS_PREFIX

WATCHDOG = "watchdog"
_TROUBLES = ("stopped", "slow", "unusable")


class Incidents:
    """An incident lasts until its channel is well again. It flags each episode it meets, once."""

    def __init__(self, channels: tuple[str, ...]) -> None:
        self._channels = channels
        self._current: dict[str, Mark] = {}
        self._flagged: dict[str, int] = {}

    def read(self, data: bytes) -> None:
        """Take in a serialised ``DiagnosticArray``. It is decoded only if it may matter."""
        if not self._current and not any(word.encode() in data for word in _TROUBLES):
            return
        for status in decode(topics.DIAGNOSTICS.msgtype, data).status:
            channel = status.name.removeprefix(STATUS_PREFIX)
            state = next((pair.value for pair in status.values if pair.key == WATCHDOG), None)
            if state is None or channel == status.name or channel not in self._channels:
                continue
            if state in _TROUBLES:
                flag = Mark("flag", state, channel=channel, text=status.message, by=WATCHDOG)
                self._current[channel] = flag
            else:
                self._current.pop(channel, None)
                self._flagged.pop(channel, None)

    def flags(self, start_id: int) -> list[Mark]:
        """The requests still due for the open episode, which the mark ``start_id`` began."""
        due = [flag for name, flag in self._current.items() if self._flagged.get(name) != start_id]
        self._flagged.update(dict.fromkeys(self._current, start_id))
        return due
