import sys

import numpy as np

from support import bags
from support.pictures import difference
from support.videos import encode_packets, moving_frames, packet_message


def test_a_ros_1_name_is_played_under_a_legal_one(peer, fog, tmp_path):
    from weather_i2i_ros.node.player import running
    from weather_i2i_ros.node.replay import cameras_in

    topic = f"{peer.namespace}/camera/0/image_raw"
    bag = bags.write_ros1(tmp_path / "a.bag", [bags.frame_entry(n, fog[:8, :8], topic) for n in range(3)])
    assert cameras_in(bag) == [f"{peer.namespace}/camera/n0/image_raw"]
    images = peer.listen("camera/n0/image_raw")
    with running([sys.executable, "-m", "weather_i2i_ros.node.replay", bag, "--loop"]):
        peer.until(lambda: len(images) >= 3)


def test_video_is_played_even_where_its_message_package_is_not_installed(start, peer, tmp_path):
    from weather_i2i_ros.node.player import running

    frames, topic = moving_frames(4), f"{peer.namespace}/cam/video"
    entries = [(topic, bags.at(n), packet_message(data, bags.at(n))) for n, data in encode_packets(frames)]
    bags.write_ros2(tmp_path / "bag", entries)
    start(cameras=[topic], strength=0)
    images = peer.listen("cam/sunny/image")
    with running([sys.executable, "-m", "weather_i2i_ros.node.replay", tmp_path / "bag"]):
        peer.until(lambda: images and images[-1].header.stamp.nanosec == bags.at(3) % 10**9)
    assert difference(np.frombuffer(images[-1].data, np.uint8).reshape(96, 128, 3)[..., ::-1], frames[3]).mean() < 5
