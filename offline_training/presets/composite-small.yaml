# Clear to snow, seen through a fence. For a watermark, set guided.parameters to {text: ...} or {picture: ...}.
base: raindrops-small
name: composite-small
description: Turns a clear scene snowy, without the fence or watermark before it.
guided: {kind: composite}
