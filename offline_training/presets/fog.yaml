# Rendered to real, with fog in the target. The source's depth goes in source_depth.
base: raindrops
name: fog
description: Gives a scene the look of the target, without its fog.
guided: {kind: fog}
