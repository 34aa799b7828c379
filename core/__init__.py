"""Records, settings, errors and redaction. Private."""
