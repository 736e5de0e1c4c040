"""Guess a rig from a bag: from its topics' types and names, and from which signal leads."""

from contact_rig.rig import Rig
from contact_rig_data.bags import Reader
from contact_rig_data.recording.inference.candidates import candidates
from contact_rig_data.recording.inference.commands import link_commands
from contact_rig_data.recording.inference.guess import Guess
from contact_rig_data.recording.inference.leaders import find_leaders
from contact_rig_data.recording.inference.probes import decoding_problem, first_messages
from contact_rig_data.recording.inference.rivals import choose_among_rivals
from contact_rig_data.recording.inference.traces import read_traces

__all__ = ["Guess", "first_messages", "guess_channels", "infer_rig"]


def guess_channels(reader: Reader) -> list[Guess]:
    """A guess for each topic that one of the kinds accepts, with those that were set aside."""
    guesses = candidates(reader)
    read_traces(reader, guesses)
    find_leaders(guesses)
    link_commands(guesses)
    choose_among_rivals(guesses)
    return [guess for guess in guesses if not guess.is_bare_numbers]


def infer_rig(reader: Reader) -> Rig:
    """The rig of a bag that has no rig file. It may have no channel.

    It leaves out what is in doubt: numbers of unknown meaning, a command that was never sent or
    that another command stands for, and numbers that cannot be decoded.
    """
    guesses = [guess for guess in guess_channels(reader) if not guess.set_aside]
    channels = {}
    for guess in guesses:
        never_sent = guess.channel.spec.is_command and not guess.count
        if not never_sent and not decoding_problem(reader, guess.channel):
            channels[guess.name] = guess.channel
    whole = {name: each for name, each in channels.items() if each.of in (None, *channels)}
    return Rig(reader.path.resolve().stem, whole)
