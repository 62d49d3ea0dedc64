# The node's defaults. Copy this file and pass it as params_file:=; docs/node.md explains each line.
/**/translate_node:
  ros__parameters:
    cameras: [camera/image_raw]
    output_namespaces: ""  # Or a list. ROS cannot read an empty one.
    groups: ""  # Such as ["/a/image_raw,/b/image_raw"].
    model: ""
    strength: 1.0
    models: ""
    strengths: ""  # Such as [1.0, 0.5].
    masks: ""
    conditions: true
    conditions_model: ""
    warn_conditions: [fog, night]
    soiled_share: 0.02
    blocked_share: 0.9
    frozen_after: 0.5
    debounce: 1.0
    occlusions: ""  # Such as [raindrops, fog+glare].
    severity: 3.0
    ramp: ""  # Such as "0=0,30=5".
    ramp_start: ""
    seed: 0
    occlusion_settings: ""
    translate_occluded: false
    weather_model: ""
    weather_style: 0
    depth_topics: ""
    backend: auto
    bit_depth: 0
    autostart: true
