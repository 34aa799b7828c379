"""Erasing documents and people, and keeping whatever was withdrawn from coming back. Private."""
