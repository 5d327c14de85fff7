"""Indexes for finding each model's newest version, and the samples that are out of use."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_index(
        "ix_model_versions_build_key_revision", "model_versions", ["build", "key", "revision"]
    )
    spoilt = sa.text("(state = 'archived' OR failed OR excluded)")
    op.create_index(
        "ix_samples_spoilt", "samples", ["id"], sqlite_where=spoilt, postgresql_where=spoilt
    )
