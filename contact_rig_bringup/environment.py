"""The environment variables that the rig's processes run with.

They choose the DDS transport, keep discovery to this machine, and select a ROS domain. ROS reads
them when a context or a node is created, so they must be set before that.
"""

import os
import random
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from contact_rig.errors import RunError

# The variables that keep a node from finding, and being found by, nodes on other machines.
THIS_MACHINE = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": ""}

# The variable that names a profile file, by the major version of Fast DDS. Version 3 renamed both
# the variable and some of the file's tags, so we ship a file for each.
_PROFILE_VARIABLES = {2: "FASTRTPS_DEFAULT_PROFILES_FILE", 3: "FASTDDS_DEFAULT_PROFILES_FILE"}
# If any of these is set, the user has set up a transport of their own.
_TRANSPORT_VARIABLES = (*_PROFILE_VARIABLES.values(), "FASTDDS_BUILTIN_TRANSPORTS")

# The IDs that a private domain is drawn from. Higher domains use ports that Linux also hands out
# to other programs. The lower limit was chosen by judgement, to leave the usual IDs to people.
_PRIVATE_DOMAINS = range(20, 96)

# RTPS, the protocol of DDS, gives participant P of domain D the UDP port 7410 + 250 D + 2 P for
# discovery.
_FIRST_DISCOVERY_PORT = 7410
_PORTS_PER_DOMAIN = 250
_PORTS_PER_PARTICIPANT = 2
# How many participants' ports must be free for a domain to count as unused. One is not enough,
# as the first participant may have left while others stay. Chosen by judgement.
_PROBED_PARTICIPANTS = 8


def node_environment() -> dict[str, str]:
    """Return the variables to add to a node's environment.

    They hold numpy's linear algebra to one thread. They also select our Fast DDS profile, whose
    shared memory is large enough for raw images, unless the user has set up a transport.
    """
    variables = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    if not any(os.environ.get(name) for name in _TRANSPORT_VARIABLES):
        version = _fast_dds_version()
        profile = Path(__file__).with_name(f"fastdds{version}.xml")
        variables[_PROFILE_VARIABLES[version]] = str(profile)
    return variables


def _fast_dds_version() -> int:
    """Return 2 or 3. Version 2's library has the old name, in a ROS install and in the wheels."""
    for folder in os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep):
        if folder and any(Path(folder).glob("libfastrtps.so*")):
            return 2
    return 3


@contextmanager
def temporary_environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set variables in this process, and put back what was there on leaving.

    This lets a node inside this process use the same domain and transport as a run's other nodes.
    """
    previous = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(previous)


@contextmanager
def private_domain(unless_chosen: bool = False) -> Iterator[dict[str, str]]:
    """Reserve a ROS domain that nothing else on this machine is using, until the block is left.

    Args:
        unless_chosen: Reserve nothing, and yield no variables, if ``ROS_DOMAIN_ID`` is set.

    Yields:
        The variables that put a node in the domain and keep its discovery to this machine.

    Raises:
        RunError: If no domain is free.
    """
    if unless_chosen and os.environ.get("ROS_DOMAIN_ID"):
        yield {}
        return
    for domain in random.SystemRandom().sample(_PRIVATE_DOMAINS, len(_PRIVATE_DOMAINS)):
        with socket.socket(socket.AF_UNIX) as reservation:
            try:
                # The name keeps our other runs out, even before this one has started a node. Its
                # leading zero byte makes it abstract: Linux frees it however this process ends.
                reservation.bind(f"\0contact_rig_domain_{domain}")
                _probe_discovery_ports(domain)
            except OSError:
                continue
            yield {"ROS_DOMAIN_ID": str(domain), **THIS_MACHINE}
            return
    raise RunError(
        f"Every ROS domain from {_PRIVATE_DOMAINS[0]} to {_PRIVATE_DOMAINS[-1]} is in use on this "
        "machine."
    )


def _probe_discovery_ports(domain: int) -> None:
    """Raise ``OSError`` if something holds the port of one of the domain's first participants."""
    first_port = _FIRST_DISCOVERY_PORT + _PORTS_PER_DOMAIN * domain
    for participant in range(_PROBED_PARTICIPANTS):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", first_port + _PORTS_PER_PARTICIPANT * participant))
