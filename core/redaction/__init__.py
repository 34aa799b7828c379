"""Masking of secrets and personal details in customers' text."""

from caselore.core.redaction.redactor import Redactor

__all__ = ["Redactor"]
