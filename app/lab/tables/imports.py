from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.lab.tables.base import Entered


class Import(Entered):
    """One file's worth of samples and measurements, shown and undone as a whole."""

    __tablename__ = "imports"

    file_id: Mapped[int] = mapped_column(ForeignKey("files.id"))
