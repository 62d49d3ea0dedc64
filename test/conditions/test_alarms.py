import pytest

from weather_i2i_ros.conditions.alarms import Alarms
from weather_i2i_ros.conditions.monitor import Reading
from weather_i2i_ros.conditions.thresholds import AlarmSettings
from weather_i2i_ros.images.messages import ERROR, OK, WARN

FINE = Reading("clear", "clean", False, 0.0)
SOILED, BLOCKED = FINE._replace(lens="soiled", hidden=0.2), FINE._replace(lens="blocked", hidden=0.95)


def reports(readings, **settings):
    """At 4 Hz."""
    alarms, result = Alarms(), []
    for reading in readings:
        alarms.update(reading, 0.25, AlarmSettings(**settings))
        result.append(alarms.report())
    return result


def levels(readings, **settings):
    return "".join(str(level) for level, _, _ in reports(readings, **settings))


@pytest.mark.parametrize(
    ("reading", "level", "statuses"),
    [
        (FINE._replace(condition="dusk"), OK, {}),
        (FINE._replace(condition="fog"), WARN, {"low_visibility": "WARNING"}),
        (FINE._replace(condition="night", frozen=True), ERROR, {"low_visibility": "WARNING", "frozen": "ERROR"}),
        (SOILED, WARN, {"blockage": "WARNING"}),
        (BLOCKED._replace(condition="night", blank="black"), ERROR, {"blockage": "ERROR", "shadow_clipping": "ERROR"}),
        (BLOCKED._replace(blank="burnt out"), ERROR, {"blockage": "ERROR", "highlight_clipping": "ERROR"}),
    ],
)
def test_each_fault_has_its_level_key_and_sentence(reading, level, statuses):
    found, texts, values = reports([reading] * 4)[-1]
    raised = {key.removesuffix("_status"): value for key, value in values.items() if value in ("WARNING", "ERROR")}
    assert (found, raised, len(texts), values["blockage_ratio"]) == (level, statuses, len(statuses), reading.hidden)


def test_a_fault_takes_the_debounce_to_come_and_to_go():
    assert levels([SOILED] * 5 + [FINE] * 5) == "0001111100"
    assert levels([BLOCKED, FINE] * 4) == "00000000", "a wiper"
    assert levels([SOILED] * 4 + [FINE, SOILED] * 2) == "00011111"
    assert levels([SOILED, BLOCKED] * 3) == "000111"
    assert levels([BLOCKED, FINE], debounce=0) == "20"


def test_the_conditions_that_warn_can_be_chosen():
    seen = [FINE._replace(condition=name) for name in ("fog", "dusk", "night")]
    assert levels(seen, conditions=("dusk",), debounce=0) == "010"
