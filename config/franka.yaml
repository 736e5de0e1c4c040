# A Franka Research 3 with its hand, under franka_ros2.
# The broadcaster's topics are best-effort with a depth of 1, so a sample that is lost on the way
# is not sent again. Record on the arm's own computer, or over a cable.
name: franka
channels:
  # geometry_msgs/WrenchStamped. It is estimated from joint torques, and is exactly zero in some
  # poses. external_wrench_in_base_frame is the same in the base's axes.
  wrist:
    kind: wrench
    topic: /franka_robot_state_broadcaster/external_wrench_in_stiffness_frame
    rate_hz: 1000

  # sensor_msgs/JointState, all three. Plain /joint_states is only a copy at 30 Hz.
  arm:
    kind: joints
    topic: /franka_robot_state_broadcaster/measured_joint_states
    rate_hz: 1000
  arm_command:
    kind: joint_command
    topic: /franka_robot_state_broadcaster/desired_joint_states
    rate_hz: 1000
    of: arm
  arm_torque:
    kind: external_torque
    topic: /franka_robot_state_broadcaster/external_joint_torques
    rate_hz: 1000
    of: arm

  # geometry_msgs/PoseStamped.
  tool: {kind: pose, topic: /franka_robot_state_broadcaster/current_pose, rate_hz: 1000}

  # sensor_msgs/JointState, with one joint for each finger.
  gripper: {kind: gripper, topic: /franka_gripper/joint_states}
