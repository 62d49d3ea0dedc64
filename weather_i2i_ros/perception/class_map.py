"""Which of the labels' and the detector's classes are judged as one."""

import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from weather_i2i_ros.errors import SettingError
from weather_i2i_ros.perception.boxes import class_of
from weather_i2i_ros.settings import read_yaml, require

IGNORE = "ignore"


def _spelt(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().lower().replace("_", " ")


class ClassMap:
    """The user's rules, each `FROM=TO`, on top of the usual groups. A class that maps to itself leaves its group."""

    def __init__(self, rules: Iterable[str] = ()) -> None:
        self._rules: dict[str, str] = {}
        for rule in rules:
            source, _, target = map(_spelt, rule.partition("="))
            require(bool(source and target), f"a class map's rule must be FROM=TO, got {rule!r}")
            if source == target or class_of(target) != source:  # vehicle=car says what holds already.
                earlier = self._rules.setdefault(source, target)
                require(earlier == target, f"the class map gives {source!r} both to {earlier!r} and to {target!r}")
        for source in self._rules:
            self(source)

    def __contains__(self, name: str) -> bool:
        return _spelt(name) in self._rules

    def __call__(self, name: str) -> str:
        """The class that this one is judged as, or IGNORE."""
        path = [_spelt(name)]
        while (following := self._rules.get(path[-1], class_of(path[-1]))) != path[-1]:
            if following in path:
                raise SettingError(f"the class map goes round in a circle: {' → '.join([*path, following])}")
            path.append(following)
        return following


USUAL_CLASSES = ClassMap()


def read_rules(texts: Iterable[str]) -> Iterator[str]:
    """Each text is `FROM=TO,FROM=TO`, or a YAML file of `FROM: TO` and `TO: [FROM, FROM]` lines."""
    for text in texts:
        if "=" in text and not Path(text).suffix.lower().endswith(("yaml", "yml", "json")):
            yield from (rule.strip() for rule in text.split(",") if rule.strip())
            continue
        for key, value in read_yaml(Path(text).expanduser()).items():
            require(
                not isinstance(value, dict), f"{text}: write `FROM: TO` or `TO: [FROM, FROM]`, not lines under {key}"
            )
            if isinstance(value, list):
                yield from (f"{member}={key}" for member in value)
            else:
                yield f"{key}={IGNORE if value is None else value}"
