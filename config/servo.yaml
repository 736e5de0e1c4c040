# A Universal Robots arm that is jogged through MoveIt Servo, with a Robotiq 2F-85.
name: servo
channels:
  # geometry_msgs/WrenchStamped and sensor_msgs/JointState, as in ur.yaml.
  wrist: {kind: wrench, topic: /force_torque_sensor_broadcaster/wrench, rate_hz: 500}
  arm:
    kind: joints
    topic: /joint_states
    rate_hz: 500
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint,
             wrist_1_joint, wrist_2_joint, wrist_3_joint]

  # geometry_msgs/PoseStamped.
  tool: {kind: pose, topic: /tcp_pose_broadcaster/pose, rate_hz: 500}

  # geometry_msgs/TwistStamped, in m/s and rad/s if Servo's command_in_type is speed_units, and
  # from -1 to 1 if it is unitless. Servo stops the arm when no command has come for its
  # incoming_command_timeout. Give the same time here, so that the command is then zero too.
  jog: {kind: twist_command, topic: /servo_node/delta_twist_cmds, of: tool, timeout_ms: 100}

  # To jog joints instead, use Servo's control_msgs/JointJog:
  # jog: {kind: joint_command, topic: /servo_node/delta_joint_cmds, of: arm, timeout_ms: 100}
  # For a policy that gives joint positions, use Servo's output, as in forward_controller.yaml.

  # A gripper controller takes its goals as a ROS action, which is on no topic. So the gripper has
  # no command, and its next position is its action.
  gripper: {kind: gripper, topic: /joint_states, joints: [robotiq_85_left_knuckle_joint]}

record:
  topics: [/forward_position_controller/commands]   # Servo's output, kept in case you want it.

capture: {method: teleoperation}
