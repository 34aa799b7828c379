"""Declining, composing, generating and verifying answers. Private."""
