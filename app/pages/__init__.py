"""HTMX pages. Each module's `router` is included."""
