"""Drafting replies to solved tickets as they first arrived, and grading the drafts."""
