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
from contact_rig_cli import options
from contact_rig_cli.output import print_json, warn
from contact_rig_events import Setup
from contact_rig_events.payload.fit import PayloadFit, fit_payload
from contact_rig_events.payload.motion import pose_channel

_FITTED = ("mass_kg", "centre_m", "bias", "sign", "sensor_orientation")
_POOR_SHARE = 0.05


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_bag(parser)
    parser.add_argument("--channel", metavar="NAME", help="one wrench channel (default: all)")
    parser.add_argument("--write", action="store_true", help="store the result in the --rig file")


def run(args: argparse.Namespace) -> int:
    if args.write and not args.rig:
        raise ConfigError("--write needs --rig, the file to change. A session is never rewritten.")
    recording = options.open_recording(args)
    poses = _poses(recording.rig, args.channel)
    samples, fits = recording.read_all({*poses, *poses.values()}), {}
    for name, pose in poses.items():
        try:
            fits[name] = fit_payload(
                samples[name], samples[pose], recording.rig.channels[name].payload
            )
        except ChannelError as error:
            raise ChannelError(f"Channel '{name}': {error}") from error
    poor = [name for name, fit in fits.items() if _is_poor(fit, recording.rig)]
    _report(fits, args.json)
    for name in poor:
        warn(f"{name}: the fit is poor, and is not stored. Did the tool touch or hold something?")
    good = {n: {"payload": _keys(fit.payload)} for n, fit in fits.items() if n not in poor}
    if args.write and good:
        update_channels(args.rig, good)
    return int(bool(poor))


def _poses(rig: Rig, chosen: str | None) -> dict[str, str]:
    """The pose channel of each wrench channel to fit."""
    wrenches = rig.of_kind("wrench")
    if chosen is not None and chosen not in wrenches:
        raise ChannelError(f"'{chosen}' is no wrench channel. {choices(chosen, wrenches)}")
    names = [chosen] if chosen else list(wrenches)
    poses = {name: pose for name in names if (pose := pose_channel(Setup(rig, name)))}
    if not poses:
        found = ", ".join(f"{name} ({c.kind})" for name, c in rig.channels.items()) or "none"
        raise ChannelError(
            f"A payload is fitted from a wrench channel and a pose channel of the same hand. "
            f"The channels are: {found}."
        )
    return poses


def _is_poor(fit: PayloadFit, rig: Rig) -> bool:
    weight = 9.81 * fit.payload.mass_kg
    return fit.force_residual_n > max(_POOR_SHARE * weight, 2 * rig.events.min_force_n)


def _keys(payload: Payload) -> dict[str, Any]:
    values = {key: getattr(payload, key) for key in _FITTED}
    return {
        key: [round(part, 5) + 0.0 for part in value]
        if isinstance(value, tuple)
        else round(value, 5)
        for key, value in values.items()
    }


def _report(fits: dict[str, PayloadFit], as_json: bool) -> None:
    if as_json:
        quality = {
            n: {k: v for k, v in asdict(fit).items() if k != "payload"} for n, fit in fits.items()
        }
        print_json({"payload": {n: _keys(fit.payload) | quality[n] for n, fit in fits.items()}})
        return
    for name, fit in fits.items():
        print(
            f"{name}:  # residual {fit.force_residual_n:.3f} N and {fit.torque_residual_nm:.4f} "
            f"N m on {fit.used:.0%} of the samples\n  payload:"
        )
        for key, value in _keys(fit.payload).items():
            print(f"    {key}: {value}")
