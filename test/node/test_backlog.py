import random

import pytest

from weather_i2i_ros.node.backlog import RECOVERY_JOBS, Backlog, Job


def job(stream, stamp, group=None):
    return Job(stream, lambda: None, lambda: None, group, stamp)


def overloaded(seed, cameras, threads):
    """Each camera's stamps that were worked on. `cameras` gives each one's group, lag in frames and clock offset."""
    rng, backlog, running = random.Random(seed), Backlog(slack=2), []
    done, dropped = {name: [] for name in cameras}, 0
    arrivals = [(n + lag + rng.random(), name, n) for name, (_, lag, _) in cameras.items() for n in range(300)]

    def work():
        if running:
            backlog.end(running.pop(rng.randrange(len(running))))
        while len(running) < threads and (begun := backlog.begin()):
            assert begun.stream not in [other.stream for other in running]
            running.append(begun)
            done[begun.stream].append(round(30 * (begun.stamp - cameras[begun.stream][2])))
        return running

    for _, name, number in sorted(arrivals):
        group, _, offset = cameras[name]
        dropped += len(backlog.add(job(name, number / 30 + offset, group)))
        if rng.random() < 0.4:
            work()
    while work():
        pass
    assert dropped + sum(map(len, done.values())) == len(arrivals)
    return done


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("lag", [0, 3])
@pytest.mark.parametrize("seed", range(3))
def test_a_group_drops_the_same_stamps_and_nobody_starves(seed, lag, threads):
    cameras = {"left": ("pair", 0, 0), "right": ("pair", lag, 0.002), "front": (None, 0, 0), "rear": (None, 0, 0)}
    done = overloaded(seed, cameras, threads)
    assert done["left"] == done["right"]
    for stamps in done.values():
        assert stamps == sorted(set(stamps))
        assert 80 < len(stamps) < 170
        assert stamps[-1] == 299


def test_a_group_whose_stamps_never_meet_is_served_as_lone_cameras():
    done = overloaded(0, {"left": ("pair", 0, 0), "right": ("pair", 0, 0.015)}, 1)
    assert all(90 < len(stamps) < 150 for stamps in done.values())


def test_a_camera_waits_for_no_other_and_repeated_stamps_are_new_frames():
    backlog = Backlog()
    for stream in ("left", "left", "right", "right", "right", "left"):
        added = job(stream, 0, "pair")
        assert backlog.add(added) == []
        assert backlog.begin() is added
        backlog.end(added)


def drained(backlog):
    stamps = []
    while begun := backlog.begin():
        stamps.append(begun.stamp)
        backlog.end(begun)
    return stamps


def test_a_short_stall_costs_nothing_but_an_overloaded_stream_keeps_its_newest_alone():
    backlog = Backlog(slack=2)

    def burst(count):
        for stamp in range(count):
            backlog.add(job("front", stamp))
        return drained(backlog)

    assert burst(3) == [0, 1, 2]
    assert burst(4) == [3]
    assert burst(2) == [1]
    for _ in range(RECOVERY_JOBS):
        assert burst(1) == [0]
    assert burst(3) == [0, 1, 2]


def test_a_camera_stays_in_order_when_its_partner_has_lost_a_frame():
    backlog = Backlog(slack=2)
    for stream, stamp in ("left", 2), ("right", 1), ("right", 2):
        backlog.add(job(stream, stamp, "pair"))
    assert drained(backlog) == [2, 1, 2]
