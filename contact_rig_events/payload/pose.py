"""Which pose channel carries a wrench sensor."""

from contact_rig.errors import ConfigError, choices
from contact_rig_events.detector import Setup


def pose_channel(setup: Setup) -> str | None:
    """The one that the payload names, or else the first of the same hand."""
    named = setup.channel.payload.pose if setup.channel.payload else None
    if named and named not in (poses := setup.rig.of_kind("pose")):
        raise ConfigError(
            f"channels.{setup.name}.payload.pose: '{named}' is no pose channel. "
            f"{choices(named, poses)}"
        )
    return named or next(iter(setup.beside("pose")), None)
