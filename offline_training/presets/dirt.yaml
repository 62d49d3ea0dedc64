# Grey to colour, with dirt on the target's lens. `--set guided.guide=gan` guides it with a soiling GAN.
base: raindrops
name: dirt
description: Colours a grey scene, without the dirt on the lens.
guided: {kind: dirt, grey_source: true}
