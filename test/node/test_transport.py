import pytest

from weather_i2i_ros.node.transport import LARGE_FRAMES, LOOPBACK, profile_settings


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


def test_the_two_profiles_differ_only_in_where_udp_goes():
    def lines(profile):
        return [line.strip() for line in profile.read_text().partition("-->")[2].splitlines()]

    assert [line for line in lines(LARGE_FRAMES) if line not in lines(LOOPBACK)] == [
        '<participant profile_name="large_frames" is_default_profile="true">'
    ]
