"""What an evaluation found, in words and in files."""
