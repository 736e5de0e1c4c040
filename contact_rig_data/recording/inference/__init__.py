"""Guess a rig from a bag: from its topics' types and names, and from which motion comes first.

A bag with no rig file is read through ``infer_rig``, and ``contact-rig init`` starts from
``guess_channels``. Each topic gets a ``ChannelGuess``, which the later steps correct and complete.
In the order of the work:

- ``names``: what the names of topics and joints suggest.
- ``probes``: what a topic's first messages show.
- ``guess``: the first guess for each topic, from those two and its type.
- ``motion``: the trace of some joints' motion, and the comparison of two traces.
- ``traces``: read a trace for each guess that has joints.
- ``leaders``: tell a leader device from the robot that follows it.
- ``parts``: the arms and grippers that the bag measures, and which of them a command fits.
- ``commands``: link each command to what it drives, and keep one command for each joint.
"""

from contact_rig.rig import Rig
from contact_rig_data.bags import Reader
from contact_rig_data.recording.inference.commands import link_commands, set_rival_commands_aside
from contact_rig_data.recording.inference.guess import ChannelGuess, first_guesses
from contact_rig_data.recording.inference.leaders import find_leaders
from contact_rig_data.recording.inference.probes import decoding_problem, first_messages
from contact_rig_data.recording.inference.traces import read_traces

__all__ = ["ChannelGuess", "first_messages", "guess_channels", "infer_rig"]


def guess_channels(reader: Reader) -> list[ChannelGuess]:
    """Return the channels that a bag's topics may be, including those that were set aside."""
    guesses = first_guesses(reader)
    read_traces(reader, guesses)
    find_leaders(guesses)
    link_commands(guesses)
    set_rival_commands_aside(guesses)
    return [guess for guess in guesses if not guess.is_bare_numbers]


def infer_rig(reader: Reader) -> Rig:
    """Return a rig for a bag that has no rig file. It may have no channel.

    Nobody checks this rig, so it leaves out what is in doubt: numbers of unknown meaning, a command
    that was never sent or that another command stands for, and numbers that cannot be decoded.
    """
    channels = {}
    for guess in guess_channels(reader):
        was_never_sent = guess.spec.is_command and not guess.message_count
        if guess.why_set_aside or was_never_sent or decoding_problem(reader, guess.channel):
            continue
        channels[guess.name] = guess.channel

    # A command cannot stay if the channel that it drives was left out.
    kept = {
        name: channel
        for name, channel in channels.items()
        if channel.of is None or channel.of in channels
    }
    return Rig(reader.path.resolve().stem, kept)
