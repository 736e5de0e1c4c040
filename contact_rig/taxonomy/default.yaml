# The labels of a session that names no taxonomy of its own.
name: default
version: 1

tasks:
  pick_place:
    instruction: pick up the {object} and place it
    subtasks: [reach, grasp, transport, place, retreat]
  insert:
    instruction: insert the {object} into the hole
    subtasks: [reach, grasp, transport, align, insert, retreat]
  push:
    instruction: push the {object} to the goal
    subtasks: [reach, push, retreat]
  open:
    instruction: open the {object}
    subtasks: [reach, grasp, open, retreat]
  wipe:
    instruction: wipe the surface with the {object}
    subtasks: [reach, grasp, wipe, place, retreat]
  taps:
    instruction: tap the block with the fingertips
    subtasks: [tap]
  free_motion:
    instruction: move without touching anything
    subtasks: [move]

subtasks:
  - reach       # move the open hand to the object
  - grasp       # close on it, until it is held
  - transport   # lift and carry it
  - place       # lower it and let go
  - retreat     # move the hand clear
  - align       # line it up with its mate
  - insert      # push it home and let go
  - push
  - open
  - wipe
  - tap
  - move

phases:
  - approach    # moving freely towards the object
  - contact     # closing on it, or first pressing on it
  - manipulate  # moving it, or working with it
  - release     # letting go and withdrawing

contact_states: [free, touching, grasped, slipping]

grasp_types:
  - pinch       # between two opposed pads
  - power       # enclosed by fingers and palm
  - precision   # by three or more fingertips
  - lateral     # between the thumb and the side of a finger
  - tool        # by a handle, so as to use it

primitives: [push, pull, twist, lift, slide]

failure_causes:
  - slip             # the object moved in the grip
  - drop             # it left the grip
  - missed_grasp     # the fingers closed without holding it
  - misalignment     # it missed its mate or its goal
  - jam              # it stuck part of the way
  - collision        # something was hit that should not have been
  - excessive_force
  - operator_error
  - hardware_fault
  - other

materials: [wood, plastic, steel, glass, rubber, foam, fabric, cardboard, ceramic]
geometries: [box, cylinder, sphere, flat, irregular]

objects:
  wood_box: {material: wood, geometry: box}
  wood_cylinder: {material: wood, geometry: cylinder}
  wood_sphere: {material: wood, geometry: sphere}
  plastic_box: {material: plastic, geometry: box}
  plastic_cylinder: {material: plastic, geometry: cylinder}
  plastic_sphere: {material: plastic, geometry: sphere}
  steel_box: {material: steel, geometry: box}
  steel_cylinder: {material: steel, geometry: cylinder}
  steel_sphere: {material: steel, geometry: sphere}
  glass_box: {material: glass, geometry: box}
  glass_cylinder: {material: glass, geometry: cylinder}
  glass_sphere: {material: glass, geometry: sphere}
  rubber_box: {material: rubber, geometry: box}
  rubber_cylinder: {material: rubber, geometry: cylinder}
  rubber_sphere: {material: rubber, geometry: sphere}
  foam_box: {material: foam, geometry: box, rigidity: deformable}
  foam_cylinder: {material: foam, geometry: cylinder, rigidity: deformable}
  foam_sphere: {material: foam, geometry: sphere, rigidity: deformable}
  cardboard_box: {material: cardboard, geometry: box}
  mug: {material: ceramic, geometry: irregular}
  plate: {material: ceramic, geometry: flat}
  cloth: {material: fabric, geometry: flat, rigidity: deformable}
  cable: {material: rubber, geometry: irregular, rigidity: deformable}
  jar: {material: glass, geometry: cylinder, rigidity: articulated}
  drawer: {material: wood, geometry: box, rigidity: articulated}
