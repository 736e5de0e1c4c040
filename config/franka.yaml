# A Franka Research 3 with its hand, under franka_ros2.
# The broadcaster's topics are best-effort with a depth of 1, so a sample that is lost on the way
# is not sent again. Record on the arm's own computer, or over a cable.
name: franka
channels:
  # geometry_msgs/WrenchStamped. It is estimated from joint torques, and is exactly zero in some
  # poses. external_wrench_in_base_frame is the same in the base's axes. Franka gives the force
  # that the robot exerts. "sign" turns that into the force on it, as a wrist sensor reports.
  wrist:
    kind: wrench
    topic: /franka_robot_state_broadcaster/external_wrench_in_stiffness_frame
    rate_hz: 1000
    sign: -1

  # sensor_msgs/JointState, both. Plain /joint_states is only a copy at 30 Hz.
  arm:
    kind: joints
    topic: /franka_robot_state_broadcaster/measured_joint_states
    rate_hz: 1000
  arm_torque:
    kind: external_torque
    topic: /franka_robot_state_broadcaster/external_joint_torques
    rate_hz: 1000
    of: arm

  # control_msgs/JointTrajectoryControllerState: the reference of the controller that MoveIt uses.
  # With another controller, name the topic that it listens to, as gello.yaml does.
  # The broadcaster's desired_joint_states is not the command under torque control, which MoveIt,
  # GELLO and crisp_controllers all use: it holds q_d, from a motion generator that is not running.
  arm_command: {kind: joint_command, topic: /fr3_arm_controller/controller_state, of: arm}

  # geometry_msgs/PoseStamped.
  tool: {kind: pose, topic: /franka_robot_state_broadcaster/current_pose, rate_hz: 1000}

  # sensor_msgs/JointState, with one joint for each finger. The hand takes its goals as ROS
  # actions, which are on no topic. So it has no command, and its next position is its action.
  gripper: {kind: gripper, topic: /franka_gripper/joint_states}

# If you guide the arm by hand, delete arm_command, and the next position is the action:
# capture: {method: kinesthetic}
