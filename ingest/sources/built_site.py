"""The built site or the sitemap that a folder's `built_site` setting names."""

import re
from collections.abc import Callable
from pathlib import Path

from caselore.core.errors import UnreachableError
from caselore.core.home import Home
from caselore.core.settings.sources import SourceSettings
from caselore.ingest.readers.sites.built import Build
from caselore.ingest.readers.sites.disk import NamedBuild
from caselore.ingest.readers.sites.files import built_files
from caselore.ingest.sources.protocol import short_digest

_ADDRESS = re.compile("(?i)https?://")


def build_setting(given: str) -> str:
    """What is stored for a path that was given from the working folder, or for an address."""
    is_path = given != "none" and not _ADDRESS.match(given)
    return str(Path(given).expanduser().resolve()) if is_path else given


def named_build(home: Home, source: SourceSettings) -> NamedBuild | None:
    """Raises UnreachableError if it cannot be read, since no page could be told to be published."""
    if source.built_site in (None, "none"):
        return None
    where, base_url = str(source.built_site), (source.base_url or "").rstrip("/")
    files: dict[str, Callable[[], str]] = {}
    if _ADDRESS.match(where):
        from caselore.ingest.sources.sitemap import listed_pages

        listed = state = listed_pages(source, where)
    else:
        place = home.path / Path(where).expanduser()
        try:
            listed, paths = _listed_in(place), _files_in(place)
            state = [*listed, *(f"{name} {p.stat().st_mtime_ns}" for name, p in paths.items())]
        except OSError as error:
            raise UnreachableError(
                f"Its built site {place} cannot be read ({error.strerror}). Build the site, or "
                "correct the source's built_site."
            ) from error
        files = {name: _reader(path) for name, path in paths.items()}
    if not (build := Build(where, base_url, files, listed)):
        raise UnreachableError(
            f"Its built site {where} has no pages. Build the site, or name its sitemap."
        )
    return NamedBuild(build, short_digest(ascii(state).encode()))


def _listed_in(place: Path) -> list[str]:
    if place.is_dir():
        return []
    from caselore.ingest.sources.sitemap import parse_sitemap

    kind, entries = parse_sitemap(str(place), place.read_bytes())
    if kind == "sitemapindex":
        raise UnreachableError(f"{place} only lists other sitemaps. Name the folder that holds it.")
    return sorted(entries)


def _files_in(place: Path) -> dict[str, Path]:
    def listed(folder: str) -> list[str]:
        path = place / folder
        is_folder = path.is_dir() and not (folder and path.is_symlink())
        return [entry.name for entry in path.iterdir()] if is_folder else []

    return {name: place / name for name in built_files("", listed) if (place / name).is_file()}


def _reader(path: Path) -> Callable[[], str]:
    return lambda: path.read_text(encoding="utf-8", errors="replace")
