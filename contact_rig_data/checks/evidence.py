"""Everything that was measured in a recording, which is what each check is given."""

from dataclasses import dataclass, field

from contact_rig_data.checks.context import CheckContext
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.measure.clock_shape import ClockShape
from contact_rig_data.checks.measure.clock_steps import ClockStep
from contact_rig_data.checks.measure.event_witness import EventWitness
from contact_rig_data.checks.measure.following import CommandFollowing
from contact_rig_data.checks.measure.pace import ChannelPace
from contact_rig_data.checks.measure.strays import StrayTally
from contact_rig_data.checks.track import ChannelTrack
from contact_rig_data.recording import Recording
from contact_rig_data.required import FieldWatch
from contact_rig_sync.clocks import ClockPiece
from contact_rig_sync.latency import Alignment


@dataclass(frozen=True, eq=False)
class Evidence:
    """The measurements on one recording. Each dictionary is by the channel's name.

    Attributes:
        recording: The bag. A check that needs the values themselves reads a channel again, with
            ``recording.blocks([name])``. Those blocks have the rows of the channel's track.
        context: The rig, the episodes and the contacts. It turns faults into findings.
        tracks: What was kept of each channel that has a message.
        paces: The rate and the gaps of each of those channels.
        clock_shapes: How the stamps of each of those channels behave against receive time.
        recorder_lag_ns: How far the recorder's clock is ahead of the one that all channels stamp
            with. It is usually 0.
        clock_steps: The steps of the recording computer's own clock.
        clock_pieces: The mappings of device clocks, both those recorded and those fitted now.
        unmapped: How many samples of each of those channels no recorded mapping covers.
        strays: The samples whose stamps give them no place in time, for every channel.
        alignment: Each channel's measured offset, and each command's delay.
        following: The commands, beside the motion that they drive.
        witnesses: What each force, touch and camera channel shows of the events.
        required_fields: The channels, and parts of channels, that every episode must have.
        field_watch: Which of those each episode has.
        findings: What the checks that have run so far found, so that a fault is reported once.
    """

    recording: Recording
    context: CheckContext
    tracks: dict[str, ChannelTrack]
    paces: dict[str, ChannelPace]
    clock_shapes: dict[str, ClockShape]
    recorder_lag_ns: int
    clock_steps: list[ClockStep]
    clock_pieces: list[ClockPiece]
    unmapped: dict[str, int]
    strays: StrayTally
    alignment: Alignment
    following: CommandFollowing
    witnesses: dict[str, EventWitness]
    required_fields: list[str]
    field_watch: FieldWatch
    findings: list[Finding] = field(default_factory=list)
