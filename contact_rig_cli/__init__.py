"""The contact-rig command."""
