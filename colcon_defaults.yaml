# colcon does not look inside a package that it has found, so name the nested one too.
build: {base-paths: [., contact_rig_msgs]}
test: {base-paths: [., contact_rig_msgs]}
list: {base-paths: [., contact_rig_msgs]}
