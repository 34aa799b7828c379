"""Finding better settings, and checking them on other questions."""
