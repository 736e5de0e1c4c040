"""The vocabulary that every part of contact_rig shares."""

__version__ = "0.2.0"
