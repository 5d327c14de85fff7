"""Add imports and the inbox"""

import sqlalchemy as sa
from alembic import op

revision = "2a6b207470a5"
down_revision = "53305bddf73c"


def upgrade() -> None:
    op.create_table(
        "arrivals",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("file_id", sa.Integer(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("sample_id", sa.Integer(), nullable=True),
        sa.Column("import_id", sa.Integer(), nullable=True),
        sa.Column("measurement_id", sa.Integer(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["file_id"], ["files.id"], name=op.f("fk_arrivals_file_id")),
        sa.ForeignKeyConstraint(["import_id"], ["imports.id"], name=op.f("fk_arrivals_import_id")),
        sa.ForeignKeyConstraint(
            ["measurement_id"], ["measurements.id"], name=op.f("fk_arrivals_measurement_id")
        ),
        sa.ForeignKeyConstraint(["sample_id"], ["samples.id"], name=op.f("fk_arrivals_sample_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_arrivals")),
    )
    with op.batch_alter_table("arrivals", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_arrivals_file_id"), ["file_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_arrivals_path"), ["path"], unique=False)
        batch_op.create_index(batch_op.f("ix_arrivals_status"), ["status"], unique=False)

    with op.batch_alter_table("imports", schema=None) as batch_op:
        batch_op.add_column(sa.Column("options", sa.JSON(none_as_null=True), nullable=False))
        batch_op.add_column(sa.Column("counts", sa.JSON(none_as_null=True), nullable=False))
        batch_op.add_column(sa.Column("changes", sa.JSON(none_as_null=True), nullable=False))
