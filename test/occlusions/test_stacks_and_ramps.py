import pickle

import numpy as np
import pytest

from weather_i2i_ros import Occlusion, Ramp, Stack, WeatherError
from weather_i2i_ros.occlusions import KINDS
from weather_i2i_ros.occlusions.parameters import read_values_by_kind
from weather_i2i_ros.recordings.topics import is_output


def test_a_stack_is_rendered_from_far_to_near_and_its_mask_holds_both(day):
    fog, drops = Occlusion("fog", 1), Occlusion("raindrops")
    result, mask = Stack(drops, fog).with_mask(day, 5.0)
    assert np.array_equal(result, drops(fog(day, 5.0), 5.0))
    clear = np.prod([1 - each.with_mask(day, 5.0)[1] / 510 for each in (fog, drops)], axis=0)
    assert np.abs(mask - np.minimum(255, 510 * (1 - clear))).max() <= 1.5


def test_a_stack_has_a_stream_that_is_not_taken_for_a_camera():
    assert is_output(f"/front/{Stack(Occlusion('snow'), Occlusion('dirt')).kind}/image/compressed")
    assert not is_output("/fog_camera/image")


@pytest.mark.parametrize("kind", KINDS)
def test_a_ramp_gives_the_frames_of_its_severities(kind, day):
    ramped = pickle.loads(pickle.dumps(Occlusion(kind, Ramp({0: 0, 10: 5, 20: 1}, start=100))))
    for stamp, severity in ((105, 2.5), (90, 0), (115, 3), (500, 1)):
        assert np.array_equal(ramped(day, stamp), Occlusion(kind, severity)(day, stamp))


def test_without_a_start_a_ramp_counts_from_each_cameras_first_frame():
    ramp = Ramp.parse([" 10s = 5, 0=0,"])
    assert [ramp.at(stamp, camera) for stamp, camera in ((50, "a"), (52, "a"), (52, "b"), (56, "b"))] == [0, 1, 0, 2]


def test_settings_find_their_kind(tmp_path):
    (tmp_path / "p.yaml").write_text("kind: dirt\nalpha: 0.5\n")
    found = read_values_by_kind(
        ["rain", "dirt"], [tmp_path / "p.yaml"], ["rate=7.5", "dirt.scale=2", "rain.severity=1"]
    )
    assert found == {"rain": {"rate": 7.5, "severity": 1}, "dirt": {"alpha": 0.5, "scale": 2}}


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Stack(Occlusion("fog"), Occlusion("fog")), "stacked twice"),
        (lambda: Stack("fog", "dirt"), "a stack is of occlusions"),
        (lambda: Ramp({0: 1}), "two times or more"),
        (lambda: Ramp({0: 1, 5: 6}), "severity must be"),
        (lambda: Ramp({0: 1, 5: 2}, float("nan")), "numbers of seconds"),
        (lambda: Ramp.parse(["0:5"]), "such as 0=0,30=5"),
        (lambda: Ramp.parse(["0=0,0=5"]), "0 s twice"),
        (lambda: Ramp({0: 0, 1: 5}).at(None), "stills"),
        (lambda: Occlusion("fog", Ramp({0: 0, 1: 5}), visibility=50), "would not change fog"),
        (lambda: read_values_by_kind(["raindrops", "dirt"], [], ["sigma=2"]), "raindrops.sigma or dirt.sigma"),
        (lambda: read_values_by_kind(["fog", "dirt"], [], ["visibilty=2"]), "did you mean 'visibility'"),
        (lambda: read_values_by_kind(["fog", "dirt"], [], ["snow.wind=2"]), "is for snow, not fog or dirt"),
    ],
)
def test_mistakes_are_named(make, cause):
    with pytest.raises(WeatherError, match=cause):
        make()
