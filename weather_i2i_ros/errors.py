"""The errors this package raises on purpose. Each message names its cause."""


class WeatherError(Exception):
    """Base of them all; the CLI prints these without a traceback."""


class FrameError(WeatherError, ValueError):
    """One frame cannot be used. The stream it came from carries on."""


class SettingError(WeatherError, ValueError):
    """A parameter, option or YAML value is wrong."""


class ModelError(WeatherError):
    """A model folder is missing, damaged or of an unknown format."""


class BackendError(WeatherError):
    """A back end cannot start, or one of its calls failed."""


class RecordingError(WeatherError):
    """A bag, video or folder cannot be read or written."""


class TrainingError(WeatherError):
    """A run cannot start or cannot go on."""
