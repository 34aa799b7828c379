"""The small sites whose addresses were recorded from real generators."""

import hashlib
import tomllib
from pathlib import Path

SITES_FILE = Path(__file__).parents[1] / "reading/built_sites.toml"
ADDRESSES_FILE = SITES_FILE.with_suffix(".json")
ORIGIN = "https://h.example"


def word_of(name):
    """A word that only this page holds, by which it is found in a build."""
    return "w" + hashlib.sha256(name.encode()).hexdigest()[:10]


def is_page(name):
    return name.endswith((".md", ".rst"))


SITES = {
    site: {
        name: f"{text}\n\nThis is {word_of(name)}.\n".lstrip() if is_page(name) else text
        for name, text in files.items()
    }
    for site, files in tomllib.loads(SITES_FILE.read_text(encoding="utf-8")).items()
}
