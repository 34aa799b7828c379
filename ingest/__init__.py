"""Sources, readers, chunking and building the next snapshot. Private."""
