"""What a camera sees: the weather and the light, the state of its lens, and whether its picture is frozen."""

CONDITIONS = CLEAR, FOG, DUSK, NIGHT = "clear", "fog", "dusk", "night"
LENS_STATES = CLEAN, SOILED, BLOCKED = "clean", "soiled", "blocked"
