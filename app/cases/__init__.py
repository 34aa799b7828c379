"""A rep's work on a case in the console: ask, draft, edit, send, and find it all again."""
