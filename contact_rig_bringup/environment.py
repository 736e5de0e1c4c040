"""The environment that the rig's processes run in."""

import os
import random
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from contact_rig.errors import RunError

THIS_MACHINE = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": ""}
# Fast DDS 3 renamed both the variable and some of the file's tags.
_PROFILE_VARIABLES = {2: "FASTRTPS_DEFAULT_PROFILES_FILE", 3: "FASTDDS_DEFAULT_PROFILES_FILE"}
# Higher domains use ports that Linux also hands out to other programs.
_PRIVATE_DOMAINS = range(20, 96)


def node_environment() -> dict[str, str]:
    """What to add to a node's environment. A transport that the user has set up is kept."""
    variables = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    if not any(map(os.environ.get, (*_PROFILE_VARIABLES.values(), "FASTDDS_BUILTIN_TRANSPORTS"))):
        version = _fast_dds_version()
        profile = Path(__file__).with_name(f"fastdds{version}.xml")
        variables[_PROFILE_VARIABLES[version]] = str(profile)
    return variables


def _fast_dds_version() -> int:
    """Version 2's library has the old name, in a ROS 2 install and in the wheels alike."""
    folders = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    return 2 if any(any(Path(folder).glob("libfastrtps.so*")) for folder in folders) else 3


@contextmanager
def applied(variables: Mapping[str, str]) -> Iterator[None]:
    """Set variables for a while, so that this process's own nodes share a domain and transport."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def private_domain(unless_chosen: bool = False) -> Iterator[dict[str, str]]:
    """The variables for a ROS domain on this machine alone, that nothing else is using.

    With ``unless_chosen``, there are none if the user has set ``ROS_DOMAIN_ID``.
    """
    if unless_chosen and os.environ.get("ROS_DOMAIN_ID"):
        yield {}
        return
    for domain in random.SystemRandom().sample(_PRIVATE_DOMAINS, len(_PRIVATE_DOMAINS)):
        with socket.socket(socket.AF_UNIX) as claim:
            try:
                claim.bind(f"\0contact_rig_domain_{domain}")
                _check_unused(domain)
            except OSError:
                continue
            yield {"ROS_DOMAIN_ID": str(domain), **THIS_MACHINE}
            return
    raise RunError("Every ROS domain from 20 to 95 is in use on this machine.")


def _check_unused(domain: int) -> None:
    """Bind the ports that RTPS gives to the domain's first participants."""
    for participant in range(8):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", 7410 + 250 * domain + 2 * participant))
