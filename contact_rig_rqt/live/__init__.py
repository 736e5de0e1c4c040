"""What the two live panels, the Monitor and the Session panel, share.

Worker threads listen to ROS and only store what they hear. A timer on Qt's thread reads that and
draws it. No worker ever touches a widget.

- ``verdict``: how things stand, as a level and a few words, and the banner that shows it.
- ``health``: what the nodes report on ``/diagnostics``, and the verdicts on the disk and the load.
- ``workers``: the threads, and the one among them that follows the session and the health.
- ``panel``: the base of both panels, which starts the workers and runs the timer.
"""
