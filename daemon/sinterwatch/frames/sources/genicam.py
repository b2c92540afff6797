"""Load Aravis, and write and list a camera's GenICam features."""

from collections.abc import Iterator
from typing import Any

from sinterwatch.errors import InputError

try:
    import gi

    gi.require_version("Aravis", "0.8")
    from gi.repository import Aravis, Gio, GLib
except ImportError, ValueError:
    raise InputError(
        "GigE capture needs Aravis; install the system package gir1.2-aravis-0.8"
        " and sinterwatch[gige]"
    ) from None

__all__ = ["Aravis", "GLib", "Gio", "list_features", "write_feature"]


def write_feature(device: Any, write: str) -> None:
    """Send "Name=Value", or the command "Name"."""
    name, has_value, value = (part.strip() for part in write.partition("="))
    node = device.get_feature(name)
    if node is None:
        raise InputError(
            f"the camera has no feature {name}; `sinterwatch probe` lists the available features"
        )
    if isinstance(node, Aravis.GcCommand) == bool(has_value):
        form = name if has_value else f"{name}=VALUE"
        raise InputError(f'write the feature {name} as "{form}"')
    try:
        # Aravis's own conversion from text would write 0 for a mistyped number.
        if isinstance(node, Aravis.GcCommand):
            node.execute()
        elif isinstance(node, Aravis.GcEnumeration) and not value.isdecimal():
            node.set_string_value(value)
        elif isinstance(node, Aravis.GcEnumeration):
            node.set_int_value(int(value))
        elif isinstance(node, Aravis.GcBoolean):
            node.set_value(["false", "true", "0", "1"].index(value.lower()) % 2 == 1)
        elif isinstance(node, Aravis.GcInteger):
            device.set_integer_feature_value(name, int(value, 16 if "x" in value else 10))
        elif isinstance(node, Aravis.GcFloat):
            device.set_float_feature_value(name, float(value))
        else:
            device.set_string_feature_value(name, value)
    except ValueError, OverflowError:
        raise InputError(f"{value!r} is not a valid value for the feature {name}") from None
    except GLib.Error as error:
        raise InputError(f"the camera refused {write!r}: {error.message}") from None


def list_features(device: Any) -> dict[str, str]:
    """The value of each feature that the camera offers now."""
    return dict(_features_under(device, "Root"))


def _features_under(device: Any, name: str) -> Iterator[tuple[str, str]]:
    node = device.get_feature(name)
    if isinstance(node, Aravis.GcCategory):
        for child in node.get_features():
            yield from _features_under(device, child)
        return
    try:
        if node is None or not (node.is_implemented() and node.is_available()):
            return
        if isinstance(node, Aravis.GcCommand):
            yield name, "(command)"
        elif isinstance(node, Aravis.GcEnumeration):
            choices = ", ".join(node.dup_available_string_values())
            yield name, f"{node.get_string_value()} (of {choices})"
        else:
            yield name, str(node.get_value_as_string())
    except GLib.Error:
        yield name, "(cannot be read)"
