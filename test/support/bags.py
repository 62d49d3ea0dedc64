"""Bags for tests, written by other people's libraries."""

import dataclasses

import numpy as np
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from weather_i2i_ros.cli.main import main
from weather_i2i_ros.images import messages
from weather_i2i_ros.images.bit_depth import BitDepth
from weather_i2i_ros.images.camera_info import matching_info
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.images.video_packets import DEFINITIONS

START_NS = 1_700_000_000 * 10**9
CAMERA = "/cam/image_raw"


def cli(*words):
    return main(list(map(str, words)))


def rgb(message):
    return messages.decode(message, BitDepth()).to_rgb()


def at(number, rate=10):
    return START_NS + round(number * 1e9 / rate)


def frame_entry(number, rgb, topic=CAMERA, rate=10):
    return topic, at(number, rate), messages.image(messages.header(at(number, rate), "lens"), Frame(rgb, bgr=False))


def info_entry(number, shape, topic="/cam/camera_info"):
    info = matching_info(None, messages.header(at(number)), shape)
    return topic, at(number), dataclasses.replace(info, k=np.full(9, 250.0))


def degrees(east_m, north_m):
    """Latitude and longitude near 48° N, 11° E."""
    return 48 + north_m / 111_190.3, 11 + east_m / 74_625.4


def fix_entry(time_ns, latitude, longitude, status=0, topic="/gps/fix"):
    fix = messages.new(
        "sensor_msgs/msg/NavSatFix",
        header=messages.header(time_ns),
        status=messages.new("sensor_msgs/msg/NavSatStatus", status=status, service=1),
        latitude=float(latitude),
        longitude=float(longitude),
        altitude=500.0,
        position_covariance=np.zeros(9),
        position_covariance_type=0,
    )
    return topic, time_ns, fix


def serialised(entries):
    return [(topic, time, bytes(messages.serialise(message))) for topic, time, message in entries]


def write_ros2(folder, entries, storage="sqlite3", compression=None):
    writer = rosbag2.Writer(folder, version=9, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression.upper()], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for topic, time, message in entries:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=messages.TYPES)
            writer.write(connections[topic], time, messages.serialise(message))
    return folder


def write_mcap(file, entries, compression="ZSTD", chunk_size=1 << 20):
    file.parent.mkdir(exist_ok=True)
    with file.open("wb") as stream:
        writer, channels = McapWriter(stream, chunk_size, CompressionType[compression]), {}
        writer.start("ros2")
        for topic, time, message in entries:
            if topic not in channels:
                schema = writer.register_schema(message.__msgtype__, "", b"")
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            writer.add_message(channels[topic], time, bytes(messages.serialise(message)), time)
        writer.finish()
    return file


def write_ros1(file, entries, compression=None, definitions=None):
    store, writer = get_typestore(Stores.ROS1_NOETIC), rosbag1.Writer(file)
    source = get_typestore(Stores.ROS2_HUMBLE) if definitions else messages.TYPES
    for msgtype, text in (definitions or DEFINITIONS).items():
        for each in (store, source):
            each.register(get_types_from_msg(text, msgtype))
    writer.chunk_threshold = 20_000
    if compression:
        writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    with writer:
        connections = {}
        for topic, time, message in entries:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=store)
            data = source.cdr_to_ros1(messages.serialise(message), message.__msgtype__)
            writer.write(connections[topic], time, data)
    return file


def read_back(folder):
    """Topic, time and bytes of each message, as rosbags reads them."""
    with rosbag2.Reader(folder) as reader:
        return [(connection.topic, time, bytes(data)) for connection, time, data in reader.messages()]


def on(folder, topic, msgtype=messages.IMAGE):
    return [messages.deserialise(data, msgtype) for name, _, data in read_back(folder) if name == topic]
