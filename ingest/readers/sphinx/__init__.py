"""The pages of Sphinx, in reStructuredText or MyST, read by their own parsers."""
