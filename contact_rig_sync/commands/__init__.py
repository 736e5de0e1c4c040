"""What a command tells the robot, what it drives, and whether the robot moves.

Nothing here is slow to import. The files, in the order of the work:

    thinning   Keeps a channel at 20 Hz, so that hours of it fit in memory.
    held       Turns a command's samples into a signal that is held from one message to the next.
    pairing    Finds which channels, and which of their joints, a command drives.
    movement   Tells whether an arm or a gripper really moves.
"""
