import numpy as np
import pytest

from weather_i2i_ros.recordings.track import earth_centred, make_track

from support.bags import degrees

TIMES = np.arange(60.0)
FRAMES = np.arange(0, 59, 1 / 30)


def road(times):
    """15 m/s around a wide bend."""
    return np.array(degrees(400 * np.sin(times * 15 / 400), 400 * (1 - np.cos(times * 15 / 400)))).T


def error(track, times=FRAMES):
    return np.linalg.norm(track.at(times) - earth_centred(road(times)), axis=1)


def test_slow_fixes_under_fast_frames():
    track = make_track("gps", TIMES, road(TIMES), True)
    assert error(track).max() < 0.1
    assert track.length_m == pytest.approx(59 * 15, rel=0.002)
    assert np.isnan(track.at(np.array([-0.1, 59.1]))).all()


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ((np.nan, 11), "not a number"),
        ((-2e7, -2e7), "out of range"),
        ((0, 0), "at (0, 0)"),
        (degrees(290, 150), "a jump"),
    ],
)
def test_nonsense_with_a_good_status(bad, reason):
    places = road(TIMES)
    places[20] = bad
    track = make_track("gps", TIMES, places, True)
    assert track.rejected == {reason: 1}
    assert error(track).max() < 0.4


def test_a_jump_that_lasts_a_few_seconds():
    places = road(TIMES)
    places[20:23, 0] += 40 / 111_000
    track = make_track("gps", TIMES, places, True)
    assert track.rejected == {"a jump": 3}
    assert np.nanmax(error(track)) < 0.1


def test_good_positions_with_a_bad_status_are_kept():
    assert not make_track("gps", TIMES, road(TIMES), True, no_fix=np.ones(60, bool)).rejected


def test_no_position_is_made_up_in_a_tunnel():
    places, inside = road(TIMES), (TIMES > 20) & (TIMES < 35)
    places[inside] = places[20]
    track = make_track("gps", TIMES, places, True, no_fix=inside)
    assert track.rejected == {"frozen without a fix": 14}
    assert np.array_equal(np.isnan(error(track)), (FRAMES > 20) & (FRAMES < 35))


def test_a_stop_keeps_its_heading():
    along = np.interp(TIMES, [0, 10, 50, 59], [0, 30, 30, 60])
    places = np.c_[along, np.zeros(60)] + np.random.default_rng(0).normal(0, 0.3, (60, 2))
    track = make_track("odom", TIMES, places, False)
    assert not track.rejected
    assert track.heading_at(FRAMES)[:, 0].min() > 0.9


@pytest.mark.parametrize("count", [0, 1, 2])
def test_almost_no_fixes(count):
    assert len(make_track("gps", TIMES[:count], road(TIMES[:count]), True, np.ones(count, bool)).times) == count
