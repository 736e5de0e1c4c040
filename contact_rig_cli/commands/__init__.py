"""One module per command, each with ``add_arguments(parser)`` and ``run(args) -> status``.

A module's docstring is its ``--help`` text. Only the chosen command is imported.
"""

COMMANDS = {
    "demo": "record a few episodes from the simulated rig, and score the proposed events",
    "record": "record a session from a live rig, or from a replayed bag",
    "preflight": "check the live rig before recording",
    "mark": "start or end an episode, or mark what happens in it",
    "replay": "play a bag into the live graph",
    "simulate": "write a simulated session, faster than real time",
    "inspect": "list a bag's channels with their measured rates and gaps",
    "events": "propose contact events from a bag",
    "score": "score proposed events against a truth file",
    "calibrate": "measure the channels' latencies, or a wrench sensor's payload",
    "check": "check a session's alignment and integrity",
    "drift": "bound the sensors' drift in a session, and their wear across sessions",
    "recover": "write a whole, indexed copy of a bag that was cut short",
    "import": "turn CSV logs and videos into a session",
}
