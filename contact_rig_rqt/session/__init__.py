"""The Session panel, from which the operator runs a recording with keys, buttons or a pedal.

- ``preflight``: the preflight result that the session rests on, and the worker that reads it.
- ``judge``: the verdicts on the episode and on the plan.
- ``mark_sender``: the worker that takes keys and clicks to the session node, in order.
- ``buttons``: the buttons that run an episode, and those that mark what the taxonomy names.
- ``panel``: lays all these out, takes the keyboard, and refreshes them.

Every ``now_s`` is a reading of ``time.monotonic()``.
"""

from contact_rig_rqt.session.panel import SessionPanel

__all__ = ["SessionPanel"]
