"""Python's values as the program's arguments."""

import datetime
import json
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from .errors import InputError

FileName: TypeAlias = "str | os.PathLike[str]"
Scenario: TypeAlias = "FileName | Mapping[str, Any]"
Settings: TypeAlias = Mapping[str, Any]
Axes: TypeAlias = Mapping[Any, Any]  # by a key, or a tuple of keys

STANDARD_INPUT = "/dev/stdin"


def file_argument(name: FileName) -> str:
    """A name that the program cannot take for a flag."""
    text = os.path.expanduser(name)
    return f"./{text}" if text.startswith("-") else text


def _plain(value: Any) -> Any:
    if value is None:
        return "none"
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds()}s"
    if isinstance(value, os.PathLike):
        return os.path.abspath(os.path.expanduser(value))
    if isinstance(value, (str, int, float)):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, Iterable):
        return [_plain(each) for each in value]
    if hasattr(value, "item"):  # a NumPy number
        return _plain(value.item())
    raise InputError(f"a {type(value).__name__} cannot be a setting; give text or a number")


def as_yaml(value: Any) -> str:
    """JSON, which is YAML in which text stays text."""
    return json.dumps(_plain(value), ensure_ascii=False)


def scenario_argument(scenario: Scenario) -> tuple[str, str]:
    """The argument, and the text for standard input."""
    if isinstance(scenario, Mapping):
        return STANDARD_INPUT, as_yaml({"name": "scenario", **scenario})
    if not isinstance(scenario, (str, os.PathLike)):
        kind = type(scenario).__name__
        raise InputError(f"a {kind} cannot be a scenario; give a file, a built-in name or a dict")
    return file_argument(scenario), ""


def set_arguments(settings: Settings) -> list[str]:
    return [f"--set={key}={as_yaml(value)}" for key, value in settings.items()]


def vary_arguments(axes: Axes) -> list[str]:
    """Text is passed as it is, so that it can be a range such as 16..256:x2."""
    arguments = []
    for keys, values in axes.items():
        key = keys if isinstance(keys, str) else ",".join(keys)
        if not isinstance(values, str):
            is_list = isinstance(values, Iterable) and not isinstance(values, Mapping)
            values = ",".join(map(as_yaml, values if is_list else [values]))
        arguments.append(f"--vary={key}={values}")
    return arguments


def flag_arguments(options: Mapping[str, Any]) -> list[str]:
    """`time_limit="60s"` is --time-limit=60s, True a bare flag, and a list A,B,C."""
    arguments = []
    for name, given in options.items():
        flag = "--" + name.removesuffix("_").replace("_", "-")
        value = _plain(given)
        if given is None or value is False:
            continue
        if name == "plugins":
            files = value if isinstance(value, list) else [value]
            arguments += [f"--plugin={os.path.expanduser(str(file))}" for file in files]
        elif value is True:
            arguments.append(flag)
        elif not isinstance(value, list):
            arguments += [flag, str(value)]
        elif name == "sbatch":  # repeated, since its values hold commas
            arguments += [f"{flag}={each}" for each in value]
        else:
            arguments += [flag, ",".join(map(str, value))]
    return arguments
