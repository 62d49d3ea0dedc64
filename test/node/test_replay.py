import sys

from support import bags


def test_a_ros_1_name_is_played_under_a_legal_one(peer, fog, tmp_path):
    from weather_i2i_ros.node.player import running
    from weather_i2i_ros.node.replay import cameras_in

    topic = f"{peer.namespace}/camera/0/image_raw"
    bag = bags.write_ros1(tmp_path / "a.bag", [bags.frame_entry(n, fog[:8, :8], topic) for n in range(3)])
    assert cameras_in(bag) == [f"{peer.namespace}/camera/n0/image_raw"]
    images = peer.listen("camera/n0/image_raw")
    with running([sys.executable, "-m", "weather_i2i_ros.node.replay", bag, "--loop"]):
        peer.until(lambda: len(images) >= 3)
