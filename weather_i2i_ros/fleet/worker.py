"""A job's process. It reads what to do from its input, and leaves what came of it in a file."""

import logging
import pickle
import signal
import sys

from weather_i2i_ros.errors import WeatherError
from weather_i2i_ros.memory import keep_freed_frames


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("weather_i2i_ros").setLevel(logging.INFO)
    keep_freed_frames()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that drafts are cleared away.
    work, source, out, answer_file = pickle.load(sys.stdin.buffer)
    try:
        answer = work.run(source, out)
    except ModuleNotFoundError as error:
        answer = error
    except (WeatherError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("interrupted")
    answer_file.write_bytes(pickle.dumps(answer))
