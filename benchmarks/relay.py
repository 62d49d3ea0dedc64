"""The floor for any Python node: republishes each serialised frame untouched."""

import signal
import sys

import rclpy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image

from weather_i2i_ros.memory import keep_freed_frames

signal.signal(signal.SIGINT, signal.SIG_DFL)
keep_freed_frames()
rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
node = rclpy.create_node("relay")
for camera in sys.argv[1:] or ["/camera"]:
    publisher = node.create_publisher(Image, f"{camera}/sunny/image", 2)
    node.create_subscription(Image, f"{camera}/image_raw", lambda data, to=publisher: to.publish(data), 3, raw=True)
rclpy.spin(node)
