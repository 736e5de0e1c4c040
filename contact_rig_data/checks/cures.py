"""What to do about each code of finding.

Every code that a check can yield has an entry in ``CURES``, in whole sentences. A finding takes its
cure from there, unless its check gives it a more exact one.
"""

# Cures that several codes share. A report prints such a cure once, for all of its codes.
_CHECK_DRIVER = "Check the device, its cable and its driver's log."
_SYNCHRONISE_CLOCK = (
    "If the device has a clock of its own, give its channel 'clock: device' in the rig file. "
    "Otherwise synchronise its host with PTP or chrony."
)
_STAMP_AT_MEASUREMENT = "Have the driver stamp each sample with the time at which it was measured."
_TRACK_AGAIN = "Improve the tracker's view and its calibration, and track the episode again."
_CHECK_OBJECT = "Check the object's mesh, its scale and its pose, and the hand's calibration."
_ADD_LABELS = "Add the labels in 'contact-rig review'."
_SUPPLY_OR_DROP_FIELD = (
    "Check the channel's driver. If training does not need the field, export with --without, or "
    "leave it out of preflight.required in the rig file."
)

CURES = {
    # The session
    "empty": "Name the topics with --rig.",
    "silent": "Start its driver, or correct its 'topic' in the rig file.",
    "truncated": "Run 'contact-rig recover' on it, and stop the recorder before the power.",
    "unfinished": "End the episode in 'contact-rig review', or discard it.",
    "crash": "Read the session's logs for the cause.",
    "flagged": "Look at that moment in 'contact-rig review', and discard the episode if it is bad.",
    "too_long": "Mark shorter episodes. If none was that long, keep the clock from being set.",
    "empty_episode": "Discard it with 'contact-rig labels discard'.",
    "field_absent": _SUPPLY_OR_DROP_FIELD,
    "field_default": _SUPPLY_OR_DROP_FIELD,
    "tolerance_loose": "Lower tolerance_ms in the rig file.",
    # Timing
    "misaligned": (
        "Save this session with 'contact-rig export --retime'. For the next, measure the "
        "latencies again with 'contact-rig calibrate latency'."
    ),
    "alignment_unverified": "Begin each session with a few taps that every sensor sees.",
    "rate": "Set the driver's rate, lighten the load on its bus or host, or correct rate_hz.",
    "gap": "Check its cable and the host's load, and publish it with reliable QoS.",
    "unstamped": _STAMP_AT_MEASUREMENT,
    "backwards": _STAMP_AT_MEASUREMENT,
    "repeated_stamp": _STAMP_AT_MEASUREMENT,
    "clock_offset": _SYNCHRONISE_CLOCK,
    "clock_drift": _SYNCHRONISE_CLOCK,
    "clock_jump": _SYNCHRONISE_CLOCK,
    "clock_step": (
        "Let the computer's time service slew the clock and never step it while you record: "
        "synchronise first, and see that chrony's 'makestep' has a limit."
    ),
    "stray": (
        "A channel with a clock of its own needs 'clock: device' in the rig file, and a simulator "
        "'use_sim_time: true'. If the recorder merely fell behind, raise sync.buffer_s."
    ),
    "imprecise_stamps": (
        "Have the driver stamp each sample with the device's own time, and give the channel "
        "'clock: device'."
    ),
    "unmapped": "Check the sync node's log.",
    "recorder_clock": "Synchronise the recording host's clock, and lighten its load.",
    # Values
    "damaged": "Check its cable, the bandwidth of its bus and the recorder's disk.",
    "nan": _CHECK_DRIVER,
    "frozen": _CHECK_DRIVER,
    "zeros": (
        "Check its driver's log. An arm that estimates a wrench sends zeros near a singular pose, "
        "so keep away from those."
    ),
    "dead_axis": "Check the sensor's cable and connector, and if that fails, have it repaired.",
    "saturated": "Press less hard, or choose a wider range or a lower gain.",
    "implausible": "Check the driver's units, byte order and calibration.",
    "lost": "Keep what is tracked in the tracker's view.",
    "jump": (
        "See with 'ros2 topic info --verbose' that only one node publishes these values. If so, "
        "check the encoder or the tracker."
    ),
    "frame_changed": (
        "See that only one node publishes on the topic, and keep its frame_id the same."
    ),
    "missing": "Correct 'joints' in the rig file, or what the driver publishes.",
    "repeated": "Publish no faster than the device measures.",
    "image_size": "Fix the image size in the camera driver's settings, so that a restart keeps it.",
    "image_encoding": "Fix the encoding in the camera driver's settings.",
    "undecoded": "Record JPEG, PNG or raw images, or name the true encoding with 'encoding'.",
    "colour_lost": "Record the raw topic, or have the driver publish rgb8.",
    # Commands
    "constant_command": (
        "Record the topic that the controller listens to. If the robot was guided by hand, export "
        "with --action next-state."
    ),
    "command_order": "Give the command that 'joints' key in the rig file.",
    "command_late": (
        "Check that it is the command and no copy of the state, and that its stamps and its "
        "latency_ms are right."
    ),
    "command_backlog": (
        "Lighten the load on the computer and the network, or send a stamped command."
    ),
    "undeclared_command": "Give it 'kind: joint_command' in the rig file.",
    # Events and labels
    "events_unverified": "Make a contact in the session, which a force or touch channel feels.",
    "events_unseen": "See that the sensor can sense the contacts. If so, measure its latency.",
    "event_unconfirmed": "Correct or reject the events in 'contact-rig review'.",
    "label_overlap": "Correct the labels in 'contact-rig review'.",
    "label_required": _ADD_LABELS,
    "label_missing": _ADD_LABELS,
    # Hands and objects
    "hand_size": "Publish the keypoints in metres, or import them with their unit.",
    "bone_length": _TRACK_AGAIN,
    "hand_speed": _TRACK_AGAIN,
    "object_speed": _TRACK_AGAIN,
    "joint_angle": _TRACK_AGAIN,
    "hands_swapped": "Check each channel's 'hand' in the rig file, and that no image is mirrored.",
    "views_disagree": "Calibrate the cameras and the trackers to one frame again.",
    "penetration": _CHECK_OBJECT,
    "contact_contradicted": _CHECK_OBJECT,
    "force_closure": _CHECK_OBJECT,
    "contact_flicker": "Smooth the contact maps over time, or compute them again from the poses.",
    "contact_map_size": "Name the mesh that the maps were made for, under 'objects'.",
    "geometry_unverified": "Supply the mesh or the transform that is lacking.",
    "views_unverified": "Supply the calibration or the transform that is lacking.",
}
