"""Which frames of two drives show the same place, by what their pictures say of their positions, names or order."""
