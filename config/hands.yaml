# Two tracked hands, a knife and two RGB-D cameras, with no force or touch. See docs/guides/hands.md.
name: hands
capture: {method: human}

channels:
  # Both hands may share a topic: each channel takes the messages of its own side.
  left: {kind: hand, topic: /tracker/hands, hand: left, rate_hz: 30}
  right: {kind: hand, topic: /tracker/hands, hand: right, rate_hz: 30}
  knife: {kind: object_pose, topic: /mocap/knife/pose, object: knife}

  # Intrinsics come from CameraInfo beside each image, and extrinsics from /tf_static.
  front: {kind: camera, topic: /front/color/image_raw/compressed, rate_hz: 30}
  front_depth: {kind: depth, topic: /front/depth/image_rect_raw, rate_hz: 30}
  side: {kind: camera, topic: /side/color/image_raw/compressed, rate_hz: 30}
  side_depth: {kind: depth, topic: /side/depth/image_rect_raw, rate_hz: 30}

objects:
  knife:
    mesh: meshes/knife.obj   # your own file, found from this one; each session gets a copy
    unit: mm
    zones:
      handle: {box: [[-15, -110, -10], [15, 0, 10]]}
      blade: {box: [[-20, 0, -2], [20, 160, 2]]}
