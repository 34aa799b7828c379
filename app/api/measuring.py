"""Measuring and improving retrieval."""

from caselore.api.base import Base


class Measuring(Base):
    pass
