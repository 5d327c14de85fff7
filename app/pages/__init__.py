"""HTMX pages. Each module's `router` is included.

A module adds to the sample page with `sample_sections(db, sample) -> Iterable[Section]`.
"""

from typing import Any, NamedTuple


class Section(NamedTuple):
    template: str
    context: dict[str, Any]  # the template sees it as `section`, beside `sample`
