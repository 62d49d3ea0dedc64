# The node's defaults. Copy this file and pass it as params_file:=; docs/node.md explains each line.
/**/translate_node:
  ros__parameters:
    cameras: [camera/image_raw]
    model: ""
    strength: 1.0
    occlusions: ""  # Or a list, such as [raindrops, fog]. ROS cannot read an empty one.
    severity: 3.0
    seed: 0
    occlusion_settings: ""
    translate_occluded: false
    weather_model: ""
    weather_style: 0
    depth_topics: ""
    backend: auto
    bit_depth: 0
