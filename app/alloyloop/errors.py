"""The ways in which a request can be wrong. Each message is written for the person who sent it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import NamedTuple


class Link(NamedTuple):
    """A page that helps with a refusal."""

    href: str
    text: str


class Refusal(Exception):
    """`field` is a dotted path to the culprit in the request, where there is one.

    `others` are further things wrong with the same request, so that all can be mended at once.
    """

    def __init__(self, message: str, field: str = "") -> None:
        # Both may quote what was sent, and JSON can carry half of a surrogate pair.
        super().__init__(message.encode(errors="replace").decode())
        self.field = field.encode(errors="replace").decode()
        self.others: Sequence[Refusal] = ()
        self.link: Link | None = None


class BadInput(Refusal, ValueError):
    """Input that cannot be used."""


class NotFound(Refusal):
    """No such record."""


class Conflict(Refusal):
    """The record changed under the sender, or is in a state that rules the request out."""


class Question(Conflict):
    """The request can mean two things. Send it again with one of `answers` in `field`."""

    def __init__(self, message: str, field: str, answers: Mapping[str, str]) -> None:
        super().__init__(message, field)
        self.answers = answers  # each value, with the words of its button


class SlowDown(Refusal):
    """Too many wrong passwords."""


@lru_cache(maxsize=256)  # each entry of a batch asks for the same few
def within(path: str) -> AbstractContextManager[None]:
    """Say that any refusal raised in this block is about a part of the request."""
    return renaming_fields(lambda field: f"{path}.{field}".strip("."))


class renaming_fields:  # a class, as `contextlib.suppress` is, since batches enter it often
    """For a request whose fields are named otherwise than those of the entry made from it."""

    def __init__(self, rename: Callable[[str], str]) -> None:
        self._rename = rename

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: object, __: object) -> None:
        if isinstance(error, Refusal):
            for one in (error, *error.others):
                one.field = self._rename(one.field)
