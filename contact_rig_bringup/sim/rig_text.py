"""The rig file that describes the simulated rig."""

from collections.abc import Iterator, Mapping
from datetime import date

from contact_rig_bringup.sim.arm import JOINTS
from contact_rig_bringup.sim.channels import CHANNELS
from contact_rig_bringup.sim.faults import ChannelFaults
from contact_rig_bringup.sim.scene import tool_centre
from contact_rig_bringup.sim.settings import SimSettings


def rig_text(settings: SimSettings, faults: Mapping[str, ChannelFaults]) -> str:
    """Commented YAML."""
    latencies = "are the true ones" if settings.declare_latency else "are left out"
    lines = [
        f"# The simulated rig, seed {settings.seed}. Its latencies {latencies}.",
        "name: simulated",
        "tolerance_ms: 5  # how much misalignment the task can bear",
        "channels:",
    ]
    for name in settings.channels:
        lines += [f"  # {CHANNELS[name].about}", f"  {name}:"]
        lines += [f"    {line}" for line in _keys(name, settings, faults[name])]
    return "\n".join(lines) + "\n"


def _keys(name: str, settings: SimSettings, faults: ChannelFaults) -> Iterator[str]:
    spec = CHANNELS[name]
    yield f"kind: {spec.kind}"
    yield f"topic: {spec.topic}"
    if not spec.on_change:
        yield f"rate_hz: {spec.rate_hz:g}"
    if settings.declare_latency:
        yield f"latency_ms: {round(faults.latency_ms, 4)}"
        yield f"latency_sigma_ms: {0.1 if spec.rate_hz >= 400 else 0.3}"
        yield f"latency_measured: {date.today().isoformat()}"
    if faults.device_clock:
        yield "clock: device  # its stamps have an offset and a drift"
    if name == "arm":
        yield f"joints: [{', '.join(JOINTS)}]"
    if spec.of:
        yield f"of: {spec.of}"
    if name == "wrist" and settings.declare_payload:
        centre = ", ".join(f"{value:.5f}" for value in tool_centre(settings.tool_mass_kg))
        yield f"payload: {{mass_kg: {settings.tool_mass_kg}, centre_m: [{centre}]}}"
