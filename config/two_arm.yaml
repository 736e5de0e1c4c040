# Two Franka arms under franka_ros2, in the namespaces /left and /right, each with a GELLO, and
# one RealSense. Types and QoS are as in franka.yaml, gello.yaml and realsense.yaml.
# "hand" groups the channels that feel the same contacts, so each arm has its own events.
name: two_arm
channels:
  left_wrist:
    kind: wrench
    topic: /left/franka_robot_state_broadcaster/external_wrench_in_stiffness_frame
    rate_hz: 1000
    sign: -1
    hand: left
  left_arm:
    kind: joints
    topic: /left/franka_robot_state_broadcaster/measured_joint_states
    rate_hz: 1000
    hand: left
  left_command:
    kind: joint_command
    topic: /left/gello/joint_states
    rate_hz: 25
    of: left_arm
    hand: left
  left_gripper: {kind: gripper, topic: /left/franka_gripper/joint_states, hand: left}
  left_gripper_command:
    kind: joint_command
    topic: /left/gripper/gripper_client/target_gripper_width_percent
    of: left_gripper
    hand: left

  right_wrist:
    kind: wrench
    topic: /right/franka_robot_state_broadcaster/external_wrench_in_stiffness_frame
    rate_hz: 1000
    sign: -1
    hand: right
  right_arm:
    kind: joints
    topic: /right/franka_robot_state_broadcaster/measured_joint_states
    rate_hz: 1000
    hand: right
  right_command:
    kind: joint_command
    topic: /right/gello/joint_states
    rate_hz: 25
    of: right_arm
    hand: right
  right_gripper: {kind: gripper, topic: /right/franka_gripper/joint_states, hand: right}
  right_gripper_command:
    kind: joint_command
    topic: /right/gripper/gripper_client/target_gripper_width_percent
    of: right_gripper
    hand: right

  # If an arm's driver runs on another computer, add "clock: device" to each of its channels.
  scene: {kind: camera, topic: /camera/camera/color/image_raw, rate_hz: 30}
