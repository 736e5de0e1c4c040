"""The operator's side of a session: the session node, its client, and keys in a terminal."""
