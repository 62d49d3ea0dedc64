"""The `translate_node` executable."""

import logging
import os
import signal
import sys
import threading
from typing import Any

from weather_i2i_ros.errors import WeatherError
from weather_i2i_ros.memory import keep_freed_frames, use_huge_pages
from weather_i2i_ros.threads import let_idle_threads_sleep

ROS_MISSING = "ROS 2 is not available ({}): source your ROS install, or `pip install '.[ros]'`"
# A frame takes the GIL back dozens of times. While a model loads or compiles, each wait lasts this long, not 5 ms.
GIL_SWITCH_INTERVAL_S = 0.0002


class _RosLog(logging.Handler):
    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties a severity to the calling line, so each needs a line of its own.
        if record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())


def stop_on_signals() -> threading.Event:
    """In place of rclpy's handlers, which pull the context from under a thread that is publishing."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


def main() -> int:
    stop = stop_on_signals()  # Before the slow imports.
    keep_freed_frames()
    use_huge_pages()
    let_idle_threads_sleep()
    sys.setswitchinterval(GIL_SWITCH_INTERVAL_S)

    from weather_i2i_ros.node.transport import profile_settings

    os.environ.update(profile_settings(os.environ))
    try:
        import rclpy
        from rclpy.logging import get_logger
        from rclpy.signals import SignalHandlerOptions
    except ImportError as error:
        print(ROS_MISSING.format(error), file=sys.stderr)
        return 1
    from weather_i2i_ros.node.executors import spin
    from weather_i2i_ros.node.translate_node import NAME, TranslateNode

    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    library = logging.getLogger("weather_i2i_ros")
    library.addHandler(_RosLog(get_logger(NAME)))
    library.setLevel(logging.INFO)
    try:
        node = TranslateNode()
    except WeatherError as error:
        get_logger(NAME).fatal(str(error))
        rclpy.shutdown()
        return 1

    idle = spin(node, stop)
    idle &= node.stop()
    node.destroy_node()
    rclpy.shutdown()
    for number in (signal.SIGINT, signal.SIGTERM):  # A terminal and `ros2 launch` both send one.
        signal.signal(number, signal.SIG_IGN)
    if not idle:
        os._exit(0)  # A load, a build or a hung call cannot be interrupted, and would crash or stall a normal exit.
    return 0


if __name__ == "__main__":
    sys.exit(main())
