# A model that leaves night alone. Start it from another with `--set generator.start_from=default` or `=RUN/model`.
base: default
description: Thins fog and lifts dusk. Daylight and night pass through unchanged.
steps: 1200
learning_rate: 3.0e-4
simulation:
  conditions: {day: 0.24, fog: 0.36, dusk: 0.16, unchanged_night: 0.24}
