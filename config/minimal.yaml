# The least that a rig file holds: a name, and each channel's kind and topic.
name: minimal
channels:
  wrist: {kind: wrench, topic: /wrist/wrench}
  arm: {kind: joints, topic: /joint_states}
