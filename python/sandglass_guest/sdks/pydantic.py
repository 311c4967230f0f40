"""Enough of `pydantic` 2 for plain models. It takes values that are valid as they stand, and leaves
conversions and errors to the real one."""

from __future__ import annotations

import copy
import operator
import re
import sys
import types
import typing
from collections.abc import Callable, Iterator
from enum import Enum
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, NoReturn

from ..refusal import package_stand_in, refuse
from .parts import check_options

_REQUIRED: Any = ...
_CONSTRAINTS: dict[str, Callable[[Any, Any], object]] = {
    **{name: getattr(operator, name) for name in ("ge", "gt", "le", "lt")},
    "min_length": lambda value, least: len(value) >= least,
    "max_length": lambda value, most: len(value) <= most,
    "pattern": lambda value, pattern: re.search(pattern, value),
    "allow_inf_nan": lambda value, allowed: allowed or abs(value) < float("inf"),
}
_RULES = frozenset(
    (*_CONSTRAINTS, "description", "title", "examples", "json_schema_extra", "strict", "repr", "deprecated")
)
_SETTINGS = frozenset(
    ("extra", "frozen", "arbitrary_types_allowed", "populate_by_name", "protected_namespaces", "title")
)


class _Mismatch(Exception):
    pass


class Field:
    def __init__(self, default: Any = _REQUIRED, *, default_factory: Any = None, **rules: Any) -> None:
        self.default, self.default_factory, self.rules = default, default_factory, rules

    def check(self, value: Any) -> Any:
        if value is not None and not all(
            _CONSTRAINTS[name](value, limit) for name, limit in self.rules.items() if name in _CONSTRAINTS
        ):
            raise _Mismatch
        return value


class AfterValidator(NamedTuple):
    check: Callable[[Any], Any]


class _Validator(NamedTuple):
    """`fields` is empty for one of the whole model."""

    fields: tuple[str, ...]
    mode: str
    function: Any

    def __get__(self, instance: object, owner: type) -> Any:
        return self.function.__get__(instance, owner)

    def apply(self, model: type[BaseModel], value: object) -> object:
        function = getattr(self.function, "__func__", self.function)
        takes_class = function.__code__.co_varnames[0] == "cls"
        if self.mode not in ("before", "after") or function.__code__.co_argcount != 1 + takes_class:
            refuse(f"the validator {function.__qualname__}", "pydantic")
        return function(model, value) if takes_class else function(value)


def field_validator(
    *fields: str, mode: str = "after", check_fields: bool = True
) -> Callable[[object], object]:
    return lambda function: _Validator(fields, mode, function)


def model_validator(*, mode: str) -> Callable[[object], object]:
    return lambda function: _Validator((), mode, function)


def _validated(kind: Any, value: Any) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is Annotated:
        value = _validated(arguments[0], value)
        for rule in arguments[1:]:
            check_options("pydantic.Field", getattr(rule, "rules", {}), _RULES)
            value = value if isinstance(rule, str) else rule.check(value)
    elif origin in (typing.Union, types.UnionType):
        for member in sorted(arguments, key=lambda each: each is not type(value)):
            try:
                return _validated(member, value)
            except _Mismatch:
                continue
        raise _Mismatch
    elif origin is list and type(value) is list:
        return [_validated(arguments[0], item) for item in value]
    elif origin is dict and type(value) is dict:
        return {_validated(arguments[0], key): _validated(arguments[1], item) for key, item in value.items()}
    elif kind is float and type(value) is int:
        return float(value)
    elif isinstance(kind, type) and issubclass(kind, BaseModel) and type(value) is dict:
        return kind(**value)
    elif isinstance(kind, type) and issubclass(kind, Enum):
        return kind(value)
    elif not (kind is Any or (value in arguments if origin is Literal else _is_instance(value, kind))):
        raise _Mismatch
    return value


def _is_instance(value: object, kind: Any) -> bool:
    return isinstance(kind, type) and (
        type(value) is kind or (kind.__module__ != "builtins" and isinstance(value, kind))
    )


def _dumped(value: Any) -> Any:
    if isinstance(value, (BaseModel, dict)):
        return {key: _dumped(item) for key, item in dict(value).items()}
    return [_dumped(item) for item in value] if isinstance(value, list) else value


class _Model(type):
    def __getattr__(cls, name: str) -> Any:
        if name.startswith("model_") or name in ("parse_obj", "construct", "schema"):
            refuse(f"pydantic's {name}", "pydantic")
        raise AttributeError(name)


class BaseModel(metaclass=_Model):
    model_config: ClassVar[dict[str, Any]] = {}
    __pydantic_fields__: ClassVar[dict[str, tuple[Any, Field, str]]] = {}
    __pydantic_validators__: ClassVar[dict[str, _Validator]] = {}
    __slots__ = ("__dict__", "model_fields_set")

    def __init_subclass__(cls, **settings: object) -> None:
        own = dict(vars(cls))
        old_style = {name: value for name, value in vars(own.get("Config", object)).items() if name[0] != "_"}
        cls.model_config, cls.__pydantic_fields__, cls.__pydantic_validators__ = {}, {}, {}
        for base in (base for base in reversed(cls.__bases__) if issubclass(base, BaseModel)):
            cls.model_config |= base.model_config
            cls.__pydantic_fields__ |= base.__pydantic_fields__
            cls.__pydantic_validators__ |= base.__pydantic_validators__
        cls.model_config |= own.get("model_config", {}) | old_style | settings
        cls.__pydantic_validators__ |= {
            name: each for name, each in own.items() if isinstance(each, _Validator)
        }
        for name, kind in cls.__annotations__.items():
            if name[0] != "_" and name != "model_config" and "ClassVar" not in str(kind):
                default = own.get(name, _REQUIRED)
                cls.__pydantic_fields__[name] = (
                    kind,
                    default if isinstance(default, Field) else Field(default),
                    cls.__module__,
                )
                if name in own:
                    delattr(cls, name)

    def __init__(self, /, **values: Any) -> None:
        check_options("pydantic.ConfigDict", self.model_config, _SETTINGS)
        try:
            values = self._by_name(self._through("", "before", values))
            object.__setattr__(self, "model_fields_set", set(values) & set(self.__pydantic_fields__))
            for name, (kind, field, module) in self.__pydantic_fields__.items():
                check_options("pydantic.Field", field.rules, _RULES | {"alias"})
                if name in values:
                    kind = eval(kind, vars(sys.modules[module])) if isinstance(kind, str) else kind
                    value = field.check(_validated(kind, self._through(name, "before", values.pop(name))))
                    vars(self)[name] = self._through(name, "after", value)
                elif field.default is _REQUIRED and not field.default_factory:
                    raise _Mismatch
                else:
                    vars(self)[name] = (
                        field.default_factory() if field.default_factory else copy.deepcopy(field.default)
                    )
            if values and self.model_config.get("extra") == "forbid":
                raise _Mismatch
            if self.model_config.get("extra") == "allow":
                vars(self).update(values)
                self.model_fields_set.update(values)
            self.model_post_init(None)
            self._through("", "after", self)
        except (_Mismatch, ValueError, AssertionError) as error:
            self._refuse(f"a value that {type(self).__name__} must convert or reject {error}".strip())

    def _by_name(self, values: dict[str, Any]) -> dict[str, Any]:
        """A field with an alias takes its own name only if the model says so, and never both."""
        names = {}
        for name, (_, field, _) in self.__pydantic_fields__.items():
            if (alias := field.rules.get("alias") or name) != name:
                is_unclear = alias in values or not self.model_config.get("populate_by_name")
                if alias in names or alias in self.__pydantic_fields__ or (name in values and is_unclear):
                    raise _Mismatch
                names[alias] = name
        return {names.get(key, key): value for key, value in values.items()}

    def _through(self, field: str, mode: str, value: Any) -> Any:
        validators = list(self.__pydantic_validators__.values())
        for validator in validators if mode == "after" else reversed(validators):
            applies = {field, "*"} & set(validator.fields) if field else not validator.fields
            if applies and (validator.mode == "after") == (mode == "after"):
                value = validator.apply(type(self), value)
        return value

    def _refuse(self, what: str) -> NoReturn:
        refuse(what, "pydantic")

    def model_post_init(self, _context: object) -> None:
        pass

    @classmethod
    def model_validate(cls, value: object) -> Any:
        return (
            value
            if isinstance(value, cls)
            else cls(**value)
            if isinstance(value, dict)
            else refuse("validating an object", "pydantic")
        )

    @property
    def model_extra(self) -> dict[str, Any] | None:
        extra = {name: value for name, value in self if name not in self.__pydantic_fields__}
        return extra if self.model_config.get("extra") == "allow" else None

    def model_dump(self, **options: object) -> Any:
        check_options("pydantic.model_dump", options, frozenset())
        return _dumped(self)

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        return (pair for pair in vars(self).items() if pair[0][0] != "_")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("model_") or name in ("dict", "json", "copy"):
            self._refuse(f"pydantic's {name}")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: object) -> None:
        is_open = (
            name in self.__pydantic_fields__ or name[0] == "_" or self.model_config.get("extra") == "allow"
        )
        if name != "model_fields_set" and (self.model_config.get("frozen") or not is_open):
            self._refuse(f"setting {type(self).__name__}.{name}")
        object.__setattr__(self, name, value)
        self.model_fields_set.update([name] if name[0] != "_" and name != "model_fields_set" else [])

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self)})"


MODULES = [
    package_stand_in(
        "pydantic",
        BaseModel=BaseModel,
        Field=Field,
        StringConstraints=Field,
        ConfigDict=dict,
        AfterValidator=AfterValidator,
        field_validator=field_validator,
        model_validator=model_validator,
    )
]
