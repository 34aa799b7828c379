"""Reading HTML, which most other formats are also turned into."""
