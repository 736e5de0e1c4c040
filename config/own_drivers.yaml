# Devices that contact_rig reads itself: a channel with a "driver" key gets a node of its own.
# Every address here stands for yours. The keys are described in docs/guides/hardware.md.
# All topics are reliable and volatile.
name: own_drivers
channels:
  # contact_rig_msgs/WrenchBlock; without batch_ms, geometry_msgs/WrenchStamped. The rate is the
  # one set on the box's Communications page.
  wrist:
    kind: wrench
    topic: /wrist/wrench
    rate_hz: 7000
    driver: {type: netft, address: 127.0.0.1, frame_id: wrist_sensor, batch_ms: 5}

  # sensor_msgs/CompressedImage. A GelSight Mini is rated at 25 fps, and delivers about 18.
  gelsight:
    kind: tactile_image
    topic: /gelsight/image/compressed
    rate_hz: 18.7
    driver: {type: uvc, address: /dev/v4l/by-id/YOUR_GELSIGHT-video-index0, size: [3280, 2464]}

  # sensor_msgs/Image. A DIGIT can tear at 640 x 480. Its zoom control sets the LEDs, with four
  # bits each for red, green and blue.
  digit:
    kind: tactile_image
    topic: /digit/image_raw
    rate_hz: 60
    driver:
      type: uvc
      address: /dev/v4l/by-id/YOUR_DIGIT-video-index0
      format: yuyv
      size: [320, 240]
      fps: 60
      controls: {zoom_absolute: 4095}

  # sensor_msgs/CompressedImage, and CameraInfo on /scene/camera_info. The exposure is fixed at 8 ms.
  scene:
    kind: camera
    topic: /scene/image/compressed
    rate_hz: 30
    driver:
      type: uvc
      address: /dev/v4l/by-id/YOUR_CAMERA-video-index0
      size: [640, 480]
      fps: 30
      calibration: scene_camera.yaml   # From ROS's camera_calibration; beside this file.
      controls: {auto_exposure: 1, exposure_time_absolute: 80}

  # contact_rig_msgs/TactileArray. AnySkin and ReSkin: five magnetometers, each with its
  # temperature and three axes.
  skin:
    kind: tactile
    topic: /skin/taxels
    driver:
      type: serial
      address: /dev/serial/by-id/YOUR_ANYSKIN
      framing: float32
      taxels: 5
      values: [skip, shear_x, shear_y, normal]

  # A board of your own that prints a frame number, micros() and 16 readings on each line.
  pad:
    kind: tactile
    topic: /pad/taxels
    grid: [4, 4]
    driver:
      type: serial
      address: /dev/serial/by-id/YOUR_BOARD
      baud: 921600
      prefix: [counter, time_us]
      taxels: 16

  # contact_rig_msgs/AudioBlock.
  mic:
    kind: audio
    topic: /mic/audio
    driver: {type: microphone, address: "hw:CARD=YOUR_CARD", sample_rate: 48000}
