# One arm with a wrist sensor, a gripper with two taxel pads, and two cameras.
# Every key is described in docs/reference/rig-file.md.
name: bench

# How much misalignment between channels this task can bear.
tolerance_ms: 5

channels:
  # rate_hz is an expectation: the achieved rate is measured, and compared with it.
  # latency_ms is how late the stamps are. Let "contact-rig calibrate latency --write" set it.
  wrist: {kind: wrench, topic: /wrist/wrench, rate_hz: 1000, latency_ms: 2.0}

  # "joints" fixes the order of the columns, and leaves other joints out.
  arm:
    kind: joints
    topic: /joint_states
    rate_hz: 500
    joints: [shoulder_pan, shoulder_lift, elbow, wrist_1, wrist_2, wrist_3]
  arm_command: {kind: joint_command, topic: /joint_commands, rate_hz: 500, of: arm}
  gripper: {kind: gripper, topic: /gripper/state, rate_hz: 100}
  # A command that is sent only when it changes has no rate_hz. It holds until the next.
  gripper_command: {kind: joint_command, topic: /gripper/goal, of: gripper}
  tool: {kind: pose, topic: /tool/pose, rate_hz: 100}

  left_tip: {kind: tactile, topic: /left_tip/taxels, rate_hz: 400}
  # This pad stamps with its own clock. Its offset and drift are fitted while recording.
  right_tip: {kind: tactile, topic: /right_tip/taxels, rate_hz: 400, clock: device}

  # CameraInfo is recorded from beside the image topic: here /scene/camera_info.
  scene: {kind: camera, topic: /scene/image/compressed, rate_hz: 30, latency_ms: 45}
  hand: {kind: camera, topic: /hand/image/compressed, rate_hz: 30, latency_ms: 30}

sync:
  reference: scene   # One fused frame for each of this channel's samples.
  max_wait_ms: 150   # A channel later than this, beyond its latency, is marked and not waited for.
  buffer_s: 5

events:
  initial_state: free   # Or contact, for a recording that starts mid-grasp.

record:
  topics: [/teleop/buttons]   # Recorded as they are, beside the channels.
  startup_s: 10               # How long the drivers may take to appear.
