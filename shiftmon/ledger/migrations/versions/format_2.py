"""From format 1, which the first release created: a window's hash says which software computed it."""

from alembic import op
from sqlalchemy import Column, Text

revision, down_revision = "2", None


def upgrade() -> None:
    op.alter_column("windows", "digest", new_column_name="content_hash")
    op.add_column("windows", Column("software", Text, nullable=False, server_default=""))
