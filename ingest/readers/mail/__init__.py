"""Reading e-mail."""
