"""Models that the whole lab shares, a module each, with `learners(db) -> Iterable[Learner]`."""
