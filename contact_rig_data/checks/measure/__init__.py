"""Measurements on a recording's samples. They make no findings: the checks in ``rules/`` do.

These take blocks of samples as the bag is read. The size of a block never changes a result.

    readings        Turns samples of any kind, even images and sound, into rows of numbers.
    stuck_columns   Follows single columns, to find where they clip or stand still.
    scanner         Reduces a channel's blocks to its track, with the two above.
    strays          Finds samples whose stamps give them no place in time. The export uses it too.
    following       Compares commands with the motion that they drive. The export uses it too.

These work on the finished tracks.

    clock_shape     The offset, drift and jumps of a channel's stamps against receive time.
    clock_steps     Steps of the recording computer's own clock.
    pace            A channel's rate and its gaps.
    event_witness   Whether a channel changes when a contact begins or ends.
"""
