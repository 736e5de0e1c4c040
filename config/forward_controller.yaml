# A Universal Robots arm and a Robotiq 2F-85, each under a forward controller of ros2_controllers.
name: forward_controller
channels:
  # geometry_msgs/WrenchStamped and sensor_msgs/JointState, as in ur.yaml.
  wrist: {kind: wrench, topic: /force_torque_sensor_broadcaster/wrench, rate_hz: 500}
  arm:
    kind: joints
    topic: /joint_states
    rate_hz: 500
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint,
             wrist_1_joint, wrist_2_joint, wrist_3_joint]

  # std_msgs/Float64MultiArray, which has no stamp and no names. "joints" must repeat the
  # controller's own list, in its order:
  #   ros2 param get /forward_position_controller joints
  # For forward_velocity_controller, write "interface: velocity". With no rate_hz, a command may
  # pause for any time, and the last one holds.
  arm_command:
    kind: joint_command
    topic: /forward_position_controller/commands
    of: arm
    interface: position
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint,
             wrist_1_joint, wrist_2_joint, wrist_3_joint]

  # The gripper's joint shares /joint_states with the arm's.
  gripper: {kind: gripper, topic: /joint_states, joints: [robotiq_85_left_knuckle_joint]}

  # std_msgs/Float64MultiArray with one number. The controller's name is the one that you gave it.
  # Under a gripper action controller there is no such topic: delete this channel, as in servo.yaml.
  gripper_command: {kind: joint_command, topic: /gripper_position_controller/commands, of: gripper}

capture: {method: teleoperation}
