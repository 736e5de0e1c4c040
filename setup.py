"""Builds the same tree for colcon (ament_python) and for pip."""

from pathlib import Path

from setuptools import find_packages, setup

NAME = "contact_rig"
EXTRAS = ("sim", "export", "rlds", "gui", "ray", "video", "drivers", "hands", "test")


def files(pattern: str) -> list[str]:
    """Return the paths that match a glob pattern, in order."""
    return sorted(str(path) for path in Path().glob(pattern))


def requirements(name: str) -> list[str]:
    """Return the requirements in ``requirements/NAME.in``."""
    lines = Path("requirements", f"{name}.in").read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


setup(
    name=NAME,
    version="0.2.0",
    description="Record force, touch, joints and cameras at full rate, aligned in time",
    long_description=Path("README.md").read_text("utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=[*find_packages(include=["contact_rig*"]), "contact_rig.interfaces"],
    package_dir={"contact_rig.interfaces": "contact_rig_msgs"},
    package_data={
        "": ["py.typed", "*.jinja", "templates/*.jinja"],
        "contact_rig.interfaces": ["msg/*.msg", "srv/*.srv", "CMakeLists.txt", "package.xml"],
        "contact_rig.taxonomy": ["default.yaml"],
        "contact_rig_bringup": ["fastdds*.xml"],
        "contact_rig_rqt": ["*.perspective"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml", "plugin.xml"]),
        (f"share/{NAME}", files("contact_rig_rqt/*.perspective")),
        (f"share/{NAME}/hook", ["resource/command_path.dsv"]),
        (f"share/{NAME}/launch", files("launch/*.launch.py")),
        (f"share/{NAME}/config", files("config/*.yaml")),
        (f"share/{NAME}/config/protocol", files("config/protocol/*.yaml")),
        (f"share/{NAME}/config/foxglove", files("config/foxglove/*.json")),
    ],
    install_requires=requirements("core"),
    extras_require={name: requirements(name) for name in EXTRAS}
    | {"ros": requirements("ros") + requirements("compile")},
    entry_points={
        "console_scripts": [
            "contact-rig = contact_rig_cli.main:main",
            "contact-rig-sync = contact_rig_sync.node:main",
            "contact-rig-events = contact_rig_events.node:main",
        ]
    },
    zip_safe=False,
)
