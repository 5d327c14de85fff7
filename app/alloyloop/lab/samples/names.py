"""Samples' names. They need not be unique, since codes are, but people go by them."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import count

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from alloyloop.errors import Link, Question
from alloyloop.lab.chambers.depositions import IS_RUN
from alloyloop.lab.tables.samples import Sample
from alloyloop.lab.tables.steps import Layer
from alloyloop.science.composition import elements_in

ANSWER_FIELD = "same_name"
_NUMBERED = re.compile(r"(.*?)(\d{1,9})(\D*)")
_ENDS_IN_FORMULA = re.compile(r"(?:[A-Z][a-z]?(?:\d+(?:\.\d+)?)? ?){2,}$")


def next_name(db: Session) -> str:
    """The last numbered run's name, counted on to one that is free: S-014 gives S-015."""
    latest = select(Sample.name).join(Layer, IS_RUN).order_by(Layer.sample_id.desc())
    numbered = map(_NUMBERED.fullmatch, [*db.scalars(latest.limit(10)), "Run 0"])
    parts = next(one for one in numbered if one and not _ends_in_a_share(one[1] + one[2]))
    names = (f"{parts[1]}{n:0{len(parts[2])}d}{parts[3]}" for n in count(int(parts[2]) + 1))
    return next(
        name for name in names if not db.scalar(select(Sample.id).filter_by(name=name).limit(1))
    )


def ask_if_taken(db: Session, names: Sequence[str]) -> None:
    """For pages, before new names are stored. The answer comes back in `ANSWER_FIELD`."""
    same = func.lower(Sample.name).in_([func.lower(name) for name in names])
    answers = {"keep": "Use the name again"}
    if other := db.scalar(select(Sample).where(same, Sample.state == "live").limit(1)):
        message = f"{other.code} is already called “{other.name}”. Choose another name?"
        question = Question(message, ANSWER_FIELD, answers)
        question.link = Link(f"/samples/{other.id}", f"Open {other.code}")
        raise question
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        message = f"Two of these are called “{twice[0]}”. Choose another name?"
        raise Question(message, ANSWER_FIELD, answers)


def _ends_in_a_share(name: str) -> bool:
    """The 20 of Ti40Zr40Nb20 is a share. The 14 of W14, or of the initials SN14, is a count."""
    formula = _ENDS_IN_FORMULA.search(name)
    if not formula or re.fullmatch(r"[A-Z ]+\d+", formula[0]):
        return False
    return len(elements_in(formula[0])) > 1
