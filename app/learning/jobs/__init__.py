"""Long jobs, a module each, with a `TITLE` and `run(task: Task) -> Json`.

A job whose worker dies runs again from the start, so running it twice must do no harm.
"""
