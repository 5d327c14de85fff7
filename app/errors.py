"""The ways in which a request can be wrong. Each message is written for the person who sent it."""


class BadInput(ValueError):
    """Input that cannot be used. `field` is a dotted path to the culprit, where there is one."""

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field


class NotFound(LookupError):
    """No such record."""


class Conflict(Exception):
    """The record changed under the sender, or is in a state that rules the request out."""
