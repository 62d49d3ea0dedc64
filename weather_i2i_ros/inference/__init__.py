"""The model folder, its back ends and the Translator."""
