# A Universal Robots arm under the compliance controller of cartesian_controllers, with a
# Robotiq 2F-85. Launch files often remap the two targets to /target_frame and /target_wrench.
# crisp_controllers take the same types on /target_pose and /target_wrench, and their pose
# broadcaster publishes /current_pose.
name: cartesian_compliance
channels:
  # geometry_msgs/WrenchStamped and sensor_msgs/JointState, as in ur.yaml.
  wrist: {kind: wrench, topic: /force_torque_sensor_broadcaster/wrench, rate_hz: 500}
  arm:
    kind: joints
    topic: /joint_states
    rate_hz: 500
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint,
             wrist_1_joint, wrist_2_joint, wrist_3_joint]

  # The tool's pose from /tf and /tf_static. Name the controller's end_effector_link and
  # robot_base_link, so that the pose and its target are in one frame.
  tool: {kind: pose, topic: /tf, frame: tool0, parent: base_link}

  # geometry_msgs/PoseStamped: where the controller's spring pulls the tool.
  target:
    kind: pose_command
    topic: /cartesian_compliance_controller/target_frame
    of: tool

  # geometry_msgs/WrenchStamped: the force that the tool is to exert, in the tool's axes unless
  # hand_frame_control is off. Delete this channel if you never send one.
  push:
    kind: wrench_command
    topic: /cartesian_compliance_controller/target_wrench
    of: wrist

  # A gripper controller takes its goals as a ROS action, which is on no topic. So the gripper has
  # no command, and its next position is its action.
  gripper: {kind: gripper, topic: /joint_states, joints: [robotiq_85_left_knuckle_joint]}

  # If your own program also publishes each goal, as a std_msgs/Float64, that is the better action:
  # gripper_command: {kind: joint_command, topic: /gripper/goal, of: gripper}

capture: {method: teleoperation}
