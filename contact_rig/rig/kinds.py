"""The table of kinds: the one place that lists what a channel can be.

Other code asks a channel's ``spec``, which is its entry here, and lists no kinds of its own. So a
new entry is enough for a kind to be recorded, checked, drawn and exported.

To add a kind:

1. Add an entry at the end of ``KINDS``. ``kind_spec.py`` explains every key, and a similar kind is
   a good start. Name any new message type in ``message_types.py``. This entry would do for a
   sensor that sends the tool's measured velocity::

       "twist": KindSpec(
           types=(msg.TWIST,),             # The messages that it reads.
           quantity="twist",               # Its decoder, here that of twist_command.
           subject="tool",                 # What it tells about.
           senses="motion",                # What changes its values.
           groups=("linear", "angular"),   # Its columns are linear.x to angular.z.
           level=("linear",),              # The line that the report of `check` draws.
           level_label="velocity change",
       ),

2. If its ``quantity`` is new, add a decoder under that name to ``DECODERS`` in
   ``contact_rig.messages``. That is usually one function that says where each column lies in a
   message, as ``twist_columns`` does.
3. Add the kind to the table in the manual's page on the rig file.
4. Run ``test/test_every_kind.py``, which takes every kind through every command. If the kind's
   first message type has a field of variable length, give ``test/every_kind.py`` a way to write it.
"""

from collections.abc import Callable

from contact_rig.rig import message_types as msg
from contact_rig.rig.kind_spec import Kind, KindSpec, LatencyPart, Plot

# Groups of columns that several kinds have.
_JOINT_GROUPS = ("position", "velocity", "effort")
_POSE_GROUPS = ("position", "orientation")
_WRENCH_GROUPS = ("force", "torque")
_TAXEL_GROUPS = ("normal", "shear_x", "shear_y")

# The message types and the channel keys of every kind of image.
_IMAGE_TYPES = (msg.IMAGE, msg.COMPRESSED_IMAGE)
_IMAGE_KEYS = ("camera_info", "encoding")

# Words in a topic's name that suggest a command and not a measurement.
_COMMAND_HINT = "command|cmd|desired|target|goal|reference|setpoint|equilibrium"

# Plots that several kinds have. A plot's first three arguments are its group, its title and its
# unit. All least ranges and ranks in this file were chosen by judgement. Ranks matter only by
# their order, and leave room for new ones in between.
_FORCE_PLOT = Plot("force", "force", "N", least_range=1.0, rank=0)
_TORQUE_PLOT = Plot("torque", "torque", "Nm", least_range=0.05, rank=90, shown="with room")
_JOINT_POSITION_PLOT = Plot("position", "position", "", least_range=0.005, rank=50, relative=True)
_JOINT_EFFORT_PLOT = Plot(
    "effort", "effort", "", least_range=0.5, rank=110, relative=True, shown="with room"
)
_JOINT_VELOCITY_PLOT = Plot(
    "velocity", "velocity", "", least_range=0.05, rank=120, shown="with room"
)
_TOOL_POSITION_PLOT = Plot(
    "position", "position", "m", least_range=0.005, rank=140, relative=True, shown="with room"
)
_ORIENTATION_PLOT = Plot(
    "orientation", "orientation", "", least_range=0.01, rank=150, relative=True, shown="with room"
)

# Every kind, by the name that a rig file gives it. Messages list the kinds in this order.
KINDS: dict[Kind, KindSpec] = {
    # A six-axis force-torque sensor, or a robot's own estimate of the wrench on its tool.
    "wrench": KindSpec(
        types=(msg.WRENCH, msg.PLAIN_WRENCH, msg.WRENCH_BLOCK),
        quantity="wrench",
        subject="tool",
        senses="load",
        groups=_WRENCH_GROUPS,
        keys=("payload", "sign"),
        windows=True,
        state="always",
        always_noisy=True,
        latency=LatencyPart(rank=110, load=_WRENCH_GROUPS, reference=0),
        plots=(_FORCE_PLOT, _TORQUE_PLOT),
        level=("force",),
        level_label="force change, N",
        imported_from="log",
    ),
    # An arm's measured joint positions, with velocities and efforts if it reports them.
    "joints": KindSpec(
        types=(msg.JOINT_STATE, msg.CONTROLLER_STATE),
        quantity="joints",
        subject="arm",
        senses="motion",
        groups=_JOINT_GROUPS,
        optional_groups=("velocity", "effort"),
        per_joint=True,
        keys=("joints",),
        state="always",
        shares_topic=True,
        latency=LatencyPart(
            rank=10,
            motion=("position",),
            load=("effort",),
            reference=1,
            moves_sensors=True,
            rigid_with=("pose", "object_pose"),
        ),
        plots=(_JOINT_POSITION_PLOT, _JOINT_EFFORT_PLOT, _JOINT_VELOCITY_PLOT),
        imported_from="log",
    ),
    # What an arm's or a gripper's joints are told to do. The joints of a leader device count too.
    "joint_command": KindSpec(
        types=(
            msg.JOINT_STATE,
            msg.CONTROLLER_STATE,
            msg.FLOAT64_ARRAY,
            msg.FLOAT32_ARRAY,
            msg.FLOAT64,
            msg.FLOAT32,
            msg.JOINT_TRAJECTORY,
            msg.JOINT_TRAJECTORY_POINT,
            msg.JOINT_JOG,
        ),
        quantity="joints",
        subject="arm",
        senses="nothing",
        groups=_JOINT_GROUPS,
        optional_groups=("velocity", "effort"),
        per_joint=True,
        is_command=True,
        keys=("joints", "interface", "timeout_ms"),
        of=("joints", "gripper"),
        may_hold=True,
        shares_topic=True,
        latency=LatencyPart(rank=0, motion=("position",)),
        plots=(_JOINT_POSITION_PLOT, _JOINT_EFFORT_PLOT, _JOINT_VELOCITY_PLOT),
        hint=f"{_COMMAND_HINT}|leader|gello|master|teleop",
        imported_from="log",
    ),
    # The torque on each joint that the robot puts down to contact.
    "external_torque": KindSpec(
        types=(msg.JOINT_STATE,),
        quantity="joint_torques",
        subject="arm",
        senses="load",
        groups=("effort",),
        per_joint=True,
        keys=("joints",),
        of=("joints", "gripper"),
        windows=True,
        state="fallback",
        always_noisy=True,
        shares_topic=True,
        latency=LatencyPart(rank=100, load=("effort",), reference=2),
        plots=(Plot("effort", "torque", "Nm", least_range=1.0, rank=20),),
        level=("effort",),
        level_label="torque change, N m",
        hint="external",
        imported_from="log",
    ),
    # A pad of taxels, each with a normal value and perhaps two of shear.
    "tactile": KindSpec(
        types=(msg.TACTILE_ARRAY, msg.IMAGE),
        quantity="taxels",
        subject="fingertip",
        senses="load",
        groups=_TAXEL_GROUPS,
        keys=("grid",),
        windows=True,
        state="always",
        latency=LatencyPart(rank=90, load=_TAXEL_GROUPS, reference=3),
        plots=(
            Plot("touch", "taxel sums", "", least_range=0.5, rank=10),
            Plot("peak", "highest taxel", "", least_range=0.1, rank=100, shown="on request"),
        ),
        level=_TAXEL_GROUPS,
        level_label="taxel change",
        imported_from="log",
    ),
    # A camera that looks at the inside of a gel fingertip, such as GelSight or DIGIT.
    "tactile_image": KindSpec(
        types=_IMAGE_TYPES,
        quantity="colour",
        subject="fingertip",
        senses="load",
        form="image",
        keys=_IMAGE_KEYS,
        always_noisy=True,
        latency=LatencyPart(rank=120, load=("picture",)),
        level=(),
        level_label="gel change, grey levels",
        hint="gelsight|digit|tactile",
        imported_from="video",
    ),
    # A colour or grey camera that looks at the scene.
    "camera": KindSpec(
        types=_IMAGE_TYPES,
        quantity="colour",
        subject="scene",
        senses="motion",
        form="image",
        keys=_IMAGE_KEYS,
        always_noisy=True,
        latency=LatencyPart(rank=70, motion=("picture",)),
        level=(),
        level_label="motion, grey levels",
        imported_from="video",
    ),
    # A camera whose pixels are distances.
    "depth": KindSpec(
        types=_IMAGE_TYPES,
        quantity="depth",
        subject="scene",
        senses="motion",
        form="image",
        keys=_IMAGE_KEYS,
        always_noisy=True,
        latency=LatencyPart(rank=80, motion=("picture",)),
        level=(),
        level_label="motion, depth units",
        hint="depth",
    ),
    # A gripper's measured opening, or the positions of its fingers.
    "gripper": KindSpec(
        types=(msg.JOINT_STATE, msg.FLOAT64, msg.FLOAT32),
        quantity="joints",
        subject="gripper",
        senses="motion",
        groups=_JOINT_GROUPS,
        optional_groups=("velocity", "effort"),
        per_joint=True,
        keys=("joints",),
        state="always",
        may_hold=True,
        shares_topic=True,
        latency=LatencyPart(rank=30, motion=("position",), load=("effort",)),
        plots=(
            Plot("position", "position", "", least_range=0.002, rank=60),
            _JOINT_EFFORT_PLOT,
            _JOINT_VELOCITY_PLOT,
        ),
        hint="gripper|finger|knuckle|jaw",
        imported_from="log",
    ),
    # The measured pose of the robot's tool.
    "pose": KindSpec(
        types=(msg.POSE, msg.TRANSFORM, msg.PLAIN_POSE, msg.TF),
        quantity="pose",
        subject="tool",
        senses="motion",
        groups=_POSE_GROUPS,
        keys=("frame", "parent"),
        state="fallback",
        latency=LatencyPart(
            rank=20, motion=_POSE_GROUPS, moves_sensors=True, rigid_with=("object_pose",)
        ),
        plots=(_TOOL_POSITION_PLOT, _ORIENTATION_PLOT),
        imported_from="log",
    ),
    # The pose of a handled object, from a tracker.
    "object_pose": KindSpec(
        types=(msg.POSE, msg.TRANSFORM, msg.PLAIN_POSE, msg.TF),
        quantity="pose",
        subject="object",
        senses="motion",
        groups=_POSE_GROUPS,
        keys=("object", "frame", "parent"),
        tracked=True,
        latency=LatencyPart(rank=40, motion=_POSE_GROUPS),
        plots=(
            Plot("position", "position", "m", least_range=0.005, rank=80, relative=True),
            _ORIENTATION_PLOT,
        ),
        hint="object",
        imported_from="log",
    ),
    # A microphone.
    "audio": KindSpec(
        types=(msg.AUDIO_BLOCK, msg.AUDIO_DATA_STAMPED, msg.AUDIO_DATA),
        quantity="sound",
        subject="scene",
        senses="sound",
        form="sound",
        groups=("sound",),
        keys=("pcm",),
        windows=True,
        latency=LatencyPart(rank=130),
        plots=(Plot("sound", "audio", "", least_range=0.01, rank=40),),
        level=(),
        level_label="peak, of full scale",
    ),
    # The 3-D keypoints of a person's hand.
    "hand": KindSpec(
        types=(msg.HAND, msg.POSE_ARRAY),
        quantity="keypoints",
        subject="hand",
        senses="motion",
        groups=("x", "y", "z"),
        tracked=True,
        shares_topic=True,
        latency=LatencyPart(rank=50, motion=("x", "y", "z", "angle")),
        plots=(Plot("wrist", "wrist", "m", least_range=0.005, rank=70, relative=True),),
        level=("x", "y", "z"),
        hint="hand",
    ),
    # The keypoints of a person's hand in one camera's image, in pixels.
    "hand_2d": KindSpec(
        types=(msg.HAND_2D,),
        quantity="pixel_keypoints",
        subject="hand",
        senses="motion",
        groups=("u", "v"),
        of=("camera",),
        tracked=True,
        shares_topic=True,
        latency=LatencyPart(rank=60, motion=("u", "v")),
        plots=(
            Plot(
                "pixel", "wrist", "px", least_range=10, rank=130, relative=True, shown="with room"
            ),
        ),
        level=("u", "v"),
        level_label="displacement, pixels",
    ),
    # Where a person's hand touches an object: a value for each vertex.
    "contact_map": KindSpec(
        types=(msg.CONTACT_MAP,),
        quantity="contact",
        subject="hand",
        senses="nothing",
        groups=("contact",),
        keys=("object",),
        tracked=True,
        may_hold=True,
        shares_topic=True,
        plots=(Plot("contact", "contact, summed over vertices", "", least_range=1.0, rank=30),),
        level=("contact",),
        level_label="contact change",
    ),
    # The pose that the tool is told to take.
    "pose_command": KindSpec(
        types=(msg.POSE, msg.TRANSFORM, msg.PLAIN_POSE, msg.TF),
        quantity="pose",
        subject="tool",
        senses="nothing",
        groups=_POSE_GROUPS,
        is_command=True,
        keys=("frame", "parent"),
        of=("pose", "joints"),
        may_hold=True,
        latency=LatencyPart(rank=0, motion=_POSE_GROUPS),
        plots=(_TOOL_POSITION_PLOT, _ORIENTATION_PLOT),
        hint=_COMMAND_HINT,
        imported_from="log",
    ),
    # The velocity that the tool is told to move at.
    "twist_command": KindSpec(
        types=(msg.TWIST, msg.PLAIN_TWIST),
        quantity="twist",
        subject="tool",
        senses="nothing",
        groups=("linear", "angular"),
        is_command=True,
        keys=("timeout_ms",),
        of=("pose", "joints"),
        may_hold=True,
        latency=LatencyPart(rank=0, motion=("linear", "angular")),
        plots=(
            Plot("linear", "linear velocity", "m/s", least_range=0.01, rank=55),
            Plot(
                "angular",
                "angular velocity",
                "rad/s",
                least_range=0.05,
                rank=125,
                shown="with room",
            ),
        ),
        level=("linear", "angular"),
        level_label="velocity change",
        hint=f"{_COMMAND_HINT}|delta|jog|servo",
        imported_from="log",
    ),
    # The force and torque that the tool is told to exert.
    "wrench_command": KindSpec(
        types=(msg.WRENCH, msg.PLAIN_WRENCH),
        quantity="wrench",
        subject="tool",
        senses="nothing",
        groups=_WRENCH_GROUPS,
        is_command=True,
        keys=("sign", "timeout_ms"),
        of=("wrench", "pose", "joints"),
        may_hold=True,
        latency=LatencyPart(rank=0, load=_WRENCH_GROUPS),
        plots=(_FORCE_PLOT, _TORQUE_PLOT),
        level=("force",),
        level_label="force change, N",
        hint=_COMMAND_HINT,
        imported_from="log",
    ),
    # An accelerometer and a gyroscope that move with the tool.
    "imu": KindSpec(
        types=(msg.IMU,),
        quantity="imu",
        subject="tool",
        senses="motion",
        groups=("linear_acceleration", "angular_velocity", "orientation"),
        optional_groups=("orientation",),
        windows=True,
        always_noisy=True,
        latency=LatencyPart(rank=115, load=("linear_acceleration",)),
        plots=(
            Plot("linear_acceleration", "acceleration", "m/s²", least_range=0.5, rank=45),
            Plot(
                "angular_velocity",
                "turn rate",
                "rad/s",
                least_range=0.05,
                rank=126,
                shown="with room",
            ),
            _ORIENTATION_PLOT,
        ),
        level=("linear_acceleration",),
        level_label="acceleration change, m/s²",
        imported_from="log",
    ),
    # Any other numbers. They are recorded and exported, with no meaning assumed.
    "signal": KindSpec(
        types=(msg.FLOAT64, msg.FLOAT32, msg.FLOAT64_ARRAY, msg.FLOAT32_ARRAY),
        quantity="any_numbers",
        subject="unknown",
        senses="nothing",
        windows=True,
        may_hold=True,
        level=(),
        level_label="change",
        imported_from="log",
    ),
}


def kinds_where(test: Callable[[KindSpec], object]) -> tuple[Kind, ...]:
    """Return the names of the kinds whose entry passes ``test``, in the table's order.

    Use this instead of listing kinds, as in ``kinds_where(lambda spec: spec.is_command)``.
    """
    return tuple(name for name, spec in KINDS.items() if test(spec))


# The kinds whose samples are pictures.
IMAGE_KINDS = kinds_where(lambda spec: spec.is_image)
