"""Routes, commands, tables, campaign kinds and jobs register themselves by being in a package."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType


@cache
def modules_in(package: str) -> dict[str, ModuleType]:
    found = iter_modules(import_module(package).__path__)
    return {module.name: import_module(f"{package}.{module.name}") for module in found}
