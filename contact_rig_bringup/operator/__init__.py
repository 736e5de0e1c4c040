"""The operator's side of a session: the session node, which logs marks, and its clients.

A mark's way from a key to the disk:

- ``terminal``: reads keys from a terminal, and shows the answers.
- ``keymap``: turns keys and the foot pedal into requests.
- ``client``: sends a request to the session node. It is the way to mark from Python.
- ``interface``: the session node's services, and the status that it publishes.
- ``node``: the session node, which takes requests from ROS and flags troubled channels.
- ``handler``: times a request, writes its marks to the disk, and then publishes them.
- ``rules``: decides which marks a request becomes, or why it is refused.
- ``state``: the episodes and the progress of the plan, as they follow from the marks.
"""
