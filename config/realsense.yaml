# A RealSense under realsense-ros, started with
#   ros2 launch realsense2_camera rs_launch.py align_depth.enable:=true
# Images have the system's default QoS, which is reliable. CameraInfo is reliable and volatile, and
# is recorded from beside each image topic.
name: realsense
channels:
  # sensor_msgs/Image, rgb8. If the driver warns that frames are on the hardware clock, add
  # "clock: device" to both channels: such stamps drift, and wrap after 71.6 minutes.
  scene: {kind: camera, topic: /camera/camera/color/image_raw, rate_hz: 30}

  # sensor_msgs/Image, 16UC1 in millimetres. Unaligned, it is /camera/camera/depth/image_rect_raw.
  scene_depth: {kind: depth, topic: /camera/camera/aligned_depth_to_color/image_raw, rate_hz: 30}

record:
  # realsense2_camera_msgs/Metadata: each frame's number and clock domain.
  topics: [/camera/camera/color/metadata]
