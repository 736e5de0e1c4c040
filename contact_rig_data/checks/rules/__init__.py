"""The checks, one file for each subject. ``checklist.py`` lists them, and says how to add one.

session     The bag and its episodes: silent channels, truncation, crashes, required fields.
clocks      Misalignment, and clocks that are offset, that drift or that jump.
timing      Rates, gaps, and stamps that are absent, out of order or imprecise.
values      Damage, NaN, saturation, implausible values and lost tracking.
jumps       Leaps that no motion explains, and second publishers on a topic.
repeats     Samples that equal the one before: frozen sensors and exact zeros.
dead_axes   One axis that sticks while the others stay noisy.
formats     Images that cannot be read, and changes of image size, encoding or ``frame_id``.
commands    Commands that the robot does not follow, that come late or that were lost.
events      Whether the signals confirm the events, and whether the tolerance suits them.
labels      Labels that overlap or are missing.
"""
