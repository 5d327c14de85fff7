"""REST, under /api/v1. Each module's `router` is included."""
