"""Fit the mass, the centre of mass and the bias of what hangs on a wrench sensor.

Record ten seconds or more in which the tool touches nothing and is tilted by 20 degrees or more
about two horizontal axes. The rig needs a pose channel. The sensor's sign, and its rotation from
that pose, are fitted too.

example:
  contact-rig calibrate payload sessions/poses --rig rig.yaml --write
"""

import argparse
from dataclasses import asdict
from typing import Any

from contact_rig.errors import ChannelError, ConfigError, choices
from contact_rig.rig import Rig
from contact_rig.rig.channel import Payload
from contact_rig.rig.edit import update_channels
from contact_rig_cli.options import add_bag, describe_channels, open_recording
from contact_rig_cli.output import print_json, warn
from contact_rig_data.recording import Recording
from contact_rig_events import Setup
from contact_rig_events.payload.fit import PayloadFit, fit_payload
from contact_rig_events.payload.motion import pose_channel

# The keys of a rig file's "payload" section that the fit gives.
_FITTED_KEYS = ("mass_kg", "centre_m", "bias", "sign", "sensor_orientation")
# The decimals that they are stored with: a hundredth of a gram, or of a millimetre.
_DECIMALS = 5
# A fit is poor if its force residual is over both this share of the payload's weight and this
# multiple of the least force that counts as contact. They guard against storing a fit from a
# recording in which the tool touched something, and were chosen by judgement.
_POOR_SHARE_OF_WEIGHT = 0.05
_POOR_MULTIPLE_OF_MIN_FORCE = 2
# The acceleration of gravity, which turns the mass into that weight.
_GRAVITY_M_PER_S2 = 9.81


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``calibrate payload``."""
    add_bag(parser)
    parser.add_argument("--channel", metavar="NAME", help="one wrench channel (default: all)")
    parser.add_argument("--write", action="store_true", help="store the result in the --rig file")


def run(args: argparse.Namespace) -> int:
    """Fit, print and perhaps store each payload. Return 1 if any fit is poor."""
    if args.write and not args.rig:
        raise ConfigError("--write needs --rig, the file to change. A session is never rewritten.")
    recording = open_recording(args)
    fits = _fit_channels(recording, args.channel)
    if args.json:
        print_json({"payload": {name: _as_json(fit) for name, fit in fits.items()}})
    else:
        _print_as_yaml(fits)

    poor = [name for name, fit in fits.items() if _is_poor(fit, recording.rig)]
    for name in poor:
        warn(f"{name}: the fit is poor, and is not stored. Did the tool touch or hold something?")
    changes = {
        name: {"payload": _rig_file_keys(fit.payload)}
        for name, fit in fits.items()
        if name not in poor
    }
    if args.write and changes:
        update_channels(args.rig, changes)
    return 1 if poor else 0


def _fit_channels(recording: Recording, chosen: str | None) -> dict[str, PayloadFit]:
    """Fit the payload of the chosen wrench channel, or of each one that has a pose channel."""
    pose_of = _pose_channels(recording.rig, chosen)
    samples = recording.read_all({*pose_of, *pose_of.values()})
    fits = {}
    for name, pose in pose_of.items():
        declared = recording.rig.channels[name].payload
        try:
            fits[name] = fit_payload(samples[name], samples[pose], declared)
        except ChannelError as error:
            raise ChannelError(f"Channel '{name}': {error}") from error
    return fits


def _pose_channels(rig: Rig, chosen: str | None) -> dict[str, str]:
    """Return the name of the pose channel for each wrench channel that is to be fitted."""
    wrenches = rig.of_kind("wrench")
    if chosen is not None and chosen not in wrenches:
        raise ChannelError(f"'{chosen}' is no wrench channel. {choices(chosen, wrenches)}")
    names = [chosen] if chosen else list(wrenches)
    pose_of = {}
    for name in names:
        if pose := pose_channel(Setup(rig, name)):
            pose_of[name] = pose
    if not pose_of:
        raise ChannelError(
            "A payload is fitted from a wrench channel and a pose channel of the same hand. "
            f"The channels are: {describe_channels(rig)}."
        )
    return pose_of


def _is_poor(fit: PayloadFit, rig: Rig) -> bool:
    weight_n = _GRAVITY_M_PER_S2 * fit.payload.mass_kg
    limit_n = max(
        _POOR_SHARE_OF_WEIGHT * weight_n, _POOR_MULTIPLE_OF_MIN_FORCE * rig.events.min_force_n
    )
    return fit.force_residual_n > limit_n


def _rig_file_keys(payload: Payload) -> dict[str, Any]:
    """Return the fitted values, rounded, as a rig file's ``payload`` section holds them."""
    keys: dict[str, Any] = {}
    for key in _FITTED_KEYS:
        value = getattr(payload, key)
        if isinstance(value, tuple):
            keys[key] = [round(part, _DECIMALS) + 0.0 for part in value]  # -0.0 + 0.0 is 0.0.
        else:
            keys[key] = round(value, _DECIMALS)
    return keys


def _as_json(fit: PayloadFit) -> dict[str, Any]:
    quality = {key: value for key, value in asdict(fit).items() if key != "payload"}
    return _rig_file_keys(fit.payload) | quality


def _print_as_yaml(fits: dict[str, PayloadFit]) -> None:
    """Print the fits in a form that can be pasted into a rig file."""
    for name, fit in fits.items():
        print(
            f"{name}:  # residual {fit.force_residual_n:.3f} N and {fit.torque_residual_nm:.4f} "
            f"N m on {fit.used:.0%} of the samples\n  payload:"
        )
        for key, value in _rig_file_keys(fit.payload).items():
            print(f"    {key}: {value}")
