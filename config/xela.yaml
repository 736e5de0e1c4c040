# Two XELA uSkin pads of 4 x 4 taxels, under xela_server_ros2. Source that package before
# recording, since its message type is needed.
# One topic of xela_server_ros2/SensStream carries all pads; it is subscribed to with the QoS that
# it offers. It has no header, so samples take their receive time: calibrate their latency.
name: xela
channels:
  # "taxels" are raw counts, with x and y as shear and z as normal. For calibrated pads, "forces"
  # holds newtons.
  left_tip: {kind: tactile, topic: /xServTopic, field: "sensors[0].taxels", grid: [4, 4]}
  right_tip: {kind: tactile, topic: /xServTopic, field: "sensors[1].taxels", grid: [4, 4]}
