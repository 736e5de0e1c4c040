"""Measures how late each channel's stamps are, from the recorded signals alone.

Two sensors that feel the same tap should agree. We shift one in time until it best predicts the
other. That shift, the lag, is the difference of their latencies. The lags of all pairs are then
solved together. docs/concepts/latency.md has the method's limits and its measured accuracy.

The files, in the order of the work:

    excerpt             Reads a recording, and keeps at most two minutes of it.
    camera_motion       Turns each picture into a thumbnail and the steps of tracked points.
    series              A quantity over time, which can be smoothed and read between its samples.
    signals             Extracts each channel's motion, load or sound from the excerpt.
    laws                Says which physical law may tie which two channels together.
    law_fits            Computes how well a law fits at a trial lag, window by window.
    lag_search          Finds the lag at which a law fits best: first roughly, then exactly.
    lag_uncertainty     Gives that lag a standard deviation, or refuses it as chance.
    contact_onsets      Finds when contacts begin, for channels that share nothing else.
    contact_sounds      Matches those onsets with the sounds that a microphone heard.
    contact_touchdown   Matches those onsets with the instants at which a motion stops.
    pair_estimates      Applies all of those methods to every pair of channels.
    network             Solves the pairs' lags for one offset per channel.
    command_fits        Fits the time from a command to the motion that it causes.
    command_delay       Chooses what to fit for each command, and reports its delay.
    leader_arms         Finds leader arms that the rig file declares as sensors.
    survey              Runs all the steps above on a recording.
    calibration         Turns a survey into latencies, for ``calibrate latency``.
    alignment           Turns a survey into verdicts, for ``check``.

The comment on each tuned constant starts with where its value comes from:

    Physics, Mathematics   It follows from a law or a formula.
    Fit                    It was set to suit the data that the comment names.
    Judgement              It was chosen, and fitted to nothing. The simulator, ``tap_test`` and
                           ``franka_contacts`` were in view while the method was developed.

After changing one, run benchmarks/latency.py and benchmarks/latency_check.py.
"""

from contact_rig_sync.latency.alignment import Alignment, ChannelAlignment, measure_alignment
from contact_rig_sync.latency.calibration import Calibration, Latency, calibrate_latency
from contact_rig_sync.latency.command_delay import Delay
from contact_rig_sync.latency.signals import Trace

__all__ = [
    "Alignment", "Calibration", "ChannelAlignment", "Delay", "Latency", "Trace",
    "calibrate_latency", "measure_alignment",
]  # fmt: skip
