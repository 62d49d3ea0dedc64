"""Each adverse frame's reference frame, or the reason why the two drives give no pairs to train on."""

from collections import Counter

import numpy as np

from offline_training.pairing.layouts import Acdc
from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.recordings.matching.checked import CheckedMatches, match_and_check
from weather_i2i_ros.recordings.route import Matches, Route


def match_frames(drive: Route, sunny: Route, name: str, max_distance_m: float, check: bool) -> CheckedMatches:
    if isinstance(drive.recording, Acdc) and isinstance(sunny.recording, Acdc):
        stems = {sunny.recording.stem(other): index for index, other in enumerate(sunny.names)}
        numbers = np.array([stems.get(drive.recording.stem(own), -1) for own in drive.names])
        rejected = Counter({"no file of that name": int((numbers < 0).sum())})
        return CheckedMatches(Matches(numbers, "name", rejected), None, [])
    if bool(drive.places) != bool(sunny.places):
        raise RecordingError(f"{'the sunny drive' if drive.places else name} has no usable positions and the other has")
    found = match_and_check(drive, sunny, max_distance_m, check)
    if found.matches.matched_by == "nothing" or (found.matches.matched_by == "order" and drive.recording.topic):
        raise RecordingError(
            f"{name} and the sunny drive have no positions (NavSatFix, Odometry or poses.csv), "
            "and are not folders or videos with the same names or as many frames"
        )
    if found.objection:
        raise RecordingError(f"the pairs of {name} do not show the same places: {found.objection}")
    return found
