"""The ``contact-rig`` command.

A command parses its arguments, calls the other packages, and prints the result.

- ``main``: the entry point, which runs one command and turns errors into an exit status.
- ``commands``: the list of commands, the parser, and one module for each command.
- ``options``: the arguments of the commands that read a recording.
- ``sessions``: the arguments and the final check of the commands that make a session.
- ``campaigns``: the arguments and the totals of the commands that work on a campaign.
- ``panels``: the arguments and the set-up of the commands that open a live panel.
- ``reports``: the tables that more than one command prints.
- ``output``: printing warnings, JSON and tables.

``sessions``, ``campaigns`` and ``panels`` are kept apart from ``options`` so that a command
imports the simulator, the campaign code or the ROS set-up only if it uses them.
"""
