# Sensors whose drivers publish their own message types, or no stamps.
name: vendor_messages
channels:
  # One controller topic gives both the achieved and the commanded joints.
  arm: {kind: joints, topic: /joint_trajectory_controller/controller_state}
  arm_command: {kind: joint_command, topic: /joint_trajectory_controller/controller_state, of: arm}

  # "field" leads to the taxels inside any message. Items with x, y and z give shear and normal.
  # These messages have no header, so their receive time is used, and reports say so.
  left_tip: {kind: tactile, topic: /xServTopic, field: "sensors[0].taxels", grid: [4, 4]}
  right_tip: {kind: tactile, topic: /xServTopic, field: "sensors[1].taxels", grid: [4, 4]}

  # A camera whose driver labels YUYV bytes as UYVY, and whose 32-bit microsecond counter wraps.
  scene:
    kind: camera
    topic: /scene/image_raw
    encoding: yuv422_yuy2
    clock: device
    clock_wrap_s: 4294.967296

  # audio_common does not say what its bytes are. It must capture as wave, not as mp3.
  mic: {kind: audio, topic: /audio/audio_stamped, pcm: {sample_rate: 16000, format: s16le}}
