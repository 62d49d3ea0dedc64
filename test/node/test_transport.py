import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from weather_i2i_ros.node.transport import LARGE_FRAMES, LOOPBACK, LOOPBACK_UNICAST, profile_settings

from support.isolation import isolated


@pytest.mark.parametrize(
    ("environment", "profiles"),
    [
        ({}, {LARGE_FRAMES}),
        ({"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"}, set()),
        ({"FASTDDS_DEFAULT_PROFILES_FILE": "mine.xml"}, set()),
        ({"FASTDDS_BUILTIN_TRANSPORTS": "LARGE_DATA"}, set()),
        ({"ROS_LOCALHOST_ONLY": "1"}, {LOOPBACK}),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, {LOOPBACK}),
    ],
)
def test_the_profile_never_undoes_a_choice_of_the_users(environment, profiles):
    assert set(profile_settings(environment).values()) == set(map(str, profiles))


def test_the_profiles_differ_only_in_where_udp_goes():
    def settings(profile):
        elements = ElementTree.parse(profile).iter()
        return {(element.tag.rpartition("}")[2], (element.text or "").strip()) for element in elements}

    assert settings(LARGE_FRAMES) ^ settings(LOOPBACK) == {("interfaceWhiteList", ""), ("address", "127.0.0.1")}
    assert settings(LOOPBACK) < settings(LOOPBACK_UNICAST)


def test_the_port_queue_is_no_longer_than_a_segment_can_fill():
    """Sending to a killed subscriber takes time in proportion to it."""
    queue, segment = (
        int(ElementTree.parse(LARGE_FRAMES).findtext(f".//{{*}}{tag}"))
        for tag in ("port_queue_capacity", "segment_size")
    )
    assert queue * 2**16 == segment


@pytest.mark.parametrize(("distribution", "peers"), [("humble", 34), ("later", 1)])
def test_confined_to_one_host_the_node_finds_every_peer_that_ros_would(distribution, peers):
    pytest.importorskip("rclpy")
    result = isolated([sys.executable, Path(__file__).with_name("crowded_host.py"), distribution, peers])
    assert result.stdout.split() == ["found"], result.stderr
