# A Universal Robots e-Series arm under ur_robot_driver. A CB3 runs at 125 Hz instead of 500.
# ros2_control publishes with the system's default QoS: reliable, and on Fast DDS transient-local
# too. Streams are subscribed to as volatile, so a retained old sample is never recorded.
name: ur
channels:
  # geometry_msgs/WrenchStamped, in the frame tool0_controller. Releases of the driver have
  # differed on whether the axes follow that frame, so set "driver_version".
  # Restarting the robot's program zeroes this sensor.
  wrist: {kind: wrench, topic: /force_torque_sensor_broadcaster/wrench, rate_hz: 500}

  # sensor_msgs/JointState. The driver's own order is not the arm's, so the joints are listed.
  # Its "effort" is motor current in amperes, and no torque.
  arm:
    kind: joints
    topic: /joint_states
    rate_hz: 500
    joints: &joints
      [shoulder_pan_joint, shoulder_lift_joint, elbow_joint,
       wrist_1_joint, wrist_2_joint, wrist_3_joint]

  # control_msgs/JointTrajectoryControllerState, of which "reference" is read. Where the active
  # controller is joint_trajectory_controller, drop "scaled_". It is silent while that
  # controller is inactive. For other controllers, see forward_controller.yaml, servo.yaml and
  # cartesian_compliance.yaml.
  arm_command:
    kind: joint_command
    topic: /scaled_joint_trajectory_controller/controller_state
    of: arm
    joints: *joints

  # geometry_msgs/PoseStamped.
  tool: {kind: pose, topic: /tcp_pose_broadcaster/pose, rate_hz: 500}
