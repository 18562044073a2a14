"""Start-up checks that Flower's internals are still those that this package relies on.

Python lets you set an attribute that nobody reads, and override a method that nobody calls. So
if Flower renamed its HTTP client, a plain assignment would still succeed, and a site would follow
redirects again. With

    patch(http_request_response, "FleetHttpClient", RetryingFleetClient)

the site does not start, and the error names `FleetHttpClient`.
"""

import inspect
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any, TypeVar

import flwr

from tasks.errors import FedvisError

F = TypeVar("F", bound=Callable[..., Any])


class IncompatibleFlower(FedvisError):
    def __init__(self, missing: str) -> None:
        super().__init__(
            f"Flower {flwr.__version__} has no {missing}, which fedvis relies on. "
            "Install fedvis again with pip, which brings the Flower that it needs."
        )


def require(owner: object, *attributes: str) -> None:
    for attribute in attributes:
        if not hasattr(owner, attribute):
            raise IncompatibleFlower(f"{_name(owner)}.{attribute}")


def require_use(user: Any, name: str) -> None:
    """The code of a function, or of a class's methods, must refer to the name."""
    functions = filter(inspect.isfunction, vars(user).values()) if inspect.isclass(user) else [user]
    if not any(name in _names(inspect.unwrap(function).__code__) for function in functions):
        raise IncompatibleFlower(f"{name} in {_name(user)}")


def patch(user: Any, name: str, value: object) -> None:
    """Replace a global that a function or a class reads."""
    module = inspect.getmodule(user)
    require(module, name)
    require_use(user, name)
    setattr(module, name, value)


def overrides(base: type) -> Callable[[F], F]:
    """Marks a method that `base` must have, with each parameter that the method names."""

    def check(method: F) -> F:
        require(base, method.__name__)
        theirs = inspect.signature(getattr(base, method.__name__)).parameters
        for name, parameter in inspect.signature(method).parameters.items():
            if name not in theirs and parameter.kind != parameter.VAR_KEYWORD:
                raise IncompatibleFlower(f"{name} in {_name(base)}.{method.__name__}")
        return method

    return check


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _name(owner: object) -> str:
    return getattr(owner, "__name__", type(owner).__name__)
