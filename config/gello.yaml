# A Franka Research 3 with its hand, led by a GELLO under gello_software's ROS 2 packages.
name: gello
channels:
  # The robot, as in franka.yaml.
  wrist:
    kind: wrench
    topic: /franka_robot_state_broadcaster/external_wrench_in_stiffness_frame
    rate_hz: 1000
    sign: -1
  arm:
    kind: joints
    topic: /franka_robot_state_broadcaster/measured_joint_states
    rate_hz: 1000
  gripper: {kind: gripper, topic: /franka_gripper/joint_states}

  # sensor_msgs/JointState, with the robot's joint names. The leader is the command, and no second
  # arm: as "joints", its lead over the robot would be taken for latency. It never pauses.
  arm_command: {kind: joint_command, topic: /gello/joint_states, rate_hz: 25, of: arm}

  # std_msgs/Float32, from 0 for closed to 1 for open, while the hand reports metres. The action
  # keeps that scale, which is what gello_software's gripper client takes.
  gripper_command:
    kind: joint_command
    topic: /gripper/gripper_client/target_gripper_width_percent
    rate_hz: 25
    of: gripper

capture: {method: teleoperation, device: GELLO}
