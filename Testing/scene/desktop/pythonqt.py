"""PySide6 objects behind PythonQt's rules.

Qt properties are attributes and hide their getters. Nothing else can be set, and a property takes only its own type.
Signals are connected by their C++ signature, and a slot gets as many arguments as it names. Enums are unscoped.
Slicer only prints what a slot raises; here it goes to `sys.excepthook`, which the fixtures turn into a failure.
"""

import enum
import inspect
import sys
import types

from PySide6 import QtCore, QtGui, QtWidgets
from shiboken6 import Shiboken

_PROPERTY_TYPES = {"bool": bool, "int": int, "double": int | float, "QString": str}


def wrap(value):
    if isinstance(value, list):
        return [wrap(item) for item in value]
    return Wrapped(value) if isinstance(value, Shiboken.Object) else value


def unwrap(value):
    return object.__getattribute__(value, "_target") if isinstance(value, Wrapped) else value


def _callable(function):
    return lambda *arguments: wrap(function(*map(unwrap, arguments)))


def _qt_property(target, name):
    if isinstance(target, QtCore.QObject) and (index := target.metaObject().indexOfProperty(name)) >= 0:
        return target.metaObject().property(index)
    return None


def _connect(target, signature, slot):
    known = signature in getattr(target, "SIGNALS", ()) or target.metaObject().indexOfSignal(signature) >= 0
    if not known:
        raise ValueError(f"{type(target).__name__} has no signal {signature}")
    name, parameters = signature.removesuffix(")").split("(")
    count = len(parameters.split(",")) if parameters else 0
    if inspect.isfunction(slot) or inspect.ismethod(slot):
        named = inspect.signature(slot).parameters.values()
        if not any(parameter.kind is parameter.VAR_POSITIONAL for parameter in named):
            count = min(count, len(named))

    def call(*arguments):
        try:
            slot(*map(wrap, arguments[:count]))
        except Exception:
            sys.excepthook(*sys.exc_info())

    getattr(target, name).connect(call)


class Wrapped:
    """An instance of a Qt class."""

    def __init__(self, target):
        object.__setattr__(self, "_target", target)

    def __getattr__(self, name):
        target = unwrap(self)
        if isinstance(target, QtCore.QObject):
            if name == "name":
                return target.objectName()
            if name == "className":
                return lambda: type(target).__name__
            if name == "connect":
                return lambda signature, slot: _connect(target, signature, slot)
        if name in getattr(target, "PROPERTIES", ()):
            return getattr(target, name)
        if _qt_property(target, name):
            return wrap(target.property(name))
        qt_class = next(kind for kind in type(target).__mro__ if kind.__module__.startswith("PySide6"))
        if name not in getattr(target, "METHODS", ()) and not hasattr(qt_class, name):
            raise AttributeError(f"{type(target).__name__} has no attribute {name!r}")
        return _callable(getattr(target, name))

    def __setattr__(self, name, value):
        target = unwrap(self)
        if name in getattr(target, "PROPERTIES", ()):
            kind, write = target.PROPERTIES[name], lambda: setattr(target, name, value)
        elif (known := _qt_property(target, name)) and known.isWritable():
            kind = _PROPERTY_TYPES.get(known.typeName(), object)
            write = lambda: getattr(target, f"set{name[0].upper()}{name[1:]}")(unwrap(value))  # noqa: E731
        else:
            raise AttributeError(f"{type(target).__name__} has no writable property {name!r}")
        if not isinstance(value, kind):
            raise TypeError(f"{type(target).__name__}.{name} does not take {value!r}")
        write()


class WrappedClass:
    """A Qt class: its constructor, static methods and enum values."""

    def __init__(self, kind):
        self._kind = kind

    def __call__(self, *arguments):
        return Wrapped(self._kind(*map(unwrap, arguments)))

    def __getattr__(self, name):
        member = getattr(self._kind, name)
        if isinstance(member, enum.EnumMeta):
            raise AttributeError(f"write {self._kind.__name__}.Value, not {self._kind.__name__}.{name}.Value")
        return member if isinstance(member, enum.Enum) else _callable(member)


def module(name, classes, libraries=()):
    """A flat module of wrapped classes, as `qt` and `ctk` are."""

    def find(attribute):
        for found in (classes.get(attribute), *(getattr(library, attribute, None) for library in libraries)):
            if isinstance(found, type):
                return WrappedClass(found)
        raise AttributeError(f"module {name!r} has no attribute {attribute!r}")

    result = types.ModuleType(name)
    result.__getattr__ = find
    return result


QT_LIBRARIES = (QtCore, QtGui, QtWidgets)
