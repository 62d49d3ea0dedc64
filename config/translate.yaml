# The node's defaults. Copy this file and pass it as params_file:=; docs/node.md explains each line.
/**/translate_node:
  ros__parameters:
    cameras: [camera/image_raw]
    model: ""
    strength: 1.0
    backend: auto
    bit_depth: 0
