"""Which tests `make check` runs, worked out from what each test asks for.

A test is marked `external` if it needs a server, a program, a browser, data or a download, and `slow` if it
starts the command, other than in a fixture that the whole session shares. `--quick` leaves out both.

The marks come from the names in the code of the test, of its fixtures and of the helpers under tests/ that
these use. If that misses something, the quick run fails where the test asks for it, and the test is then
marked by hand.
"""

import inspect
from collections.abc import Iterator
from functools import cache
from types import CodeType

import pytest

# Whatever comes from outside the checkout passes through one of these, so a new fixture for it, such as
# one that gives a pretrained model, only has to download inside `with needing():`.
_EXTERNAL_NAMES = {"need", "need_program", "needing"}
# Parameters for which `request.getfixturevalue` is asked for a server.
_EXTERNAL_PARAMETERS = {"kafka", "mongo", "s3", "cluster"}
_SLOW_NAMES = {"Deployment", "Shell"}
_SLOW_PARAMETERS = {"embedded"}

QUICK_VARIABLE = "SHAPECRAWL_TEST_QUICK"


def marks_of(test: pytest.Function) -> set[str]:
    names = set(_names_used_by(test.function))
    unshared_names = set(names)
    for definitions in test._fixtureinfo.name2fixturedefs.values():
        for fixture in definitions:
            names |= _names_used_by(fixture.func)
            if fixture.scope != "session":
                unshared_names |= _names_used_by(fixture.func)

    parameters = set()
    if "getfixturevalue" in names and hasattr(test, "callspec"):
        parameters = set(test.callspec.id.split("-"))

    marks = set()
    if names & _EXTERNAL_NAMES or parameters & _EXTERNAL_PARAMETERS:
        marks.add("external")
    if unshared_names & _SLOW_NAMES or parameters & _SLOW_PARAMETERS:
        marks.add("slow")
    return marks


@cache
def _names_used_by(start: object) -> frozenset[str]:
    names, seen, waiting = set(), set(), list(_own_functions(start))
    while waiting:
        function = waiting.pop()
        if function not in seen:
            seen.add(function)
            for name in _names_in(function.__code__):
                names.add(name)
                waiting.extend(_own_functions(function.__globals__.get(name)))
    return frozenset(names)


def _own_functions(thing: object) -> Iterator[object]:
    """The function itself or the methods of the class, if it is written under tests/."""
    if inspect.isclass(thing) and thing.__module__.startswith("tests."):
        for _, method in inspect.getmembers(thing, inspect.isfunction):
            yield from _own_functions(method)
    elif inspect.isfunction(thing) and (thing.__module__ or "").startswith("tests."):
        # Hypothesis keeps the function that it wraps in a place of its own.
        yield inspect.unwrap(thing.hypothesis.inner_test if hasattr(thing, "hypothesis") else thing)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
