"""The kinds of source, and the sources that caselore.toml names: opening and adding them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pathspec import GitIgnoreSpec
from pydantic import ValidationError

from caselore.core.errors import CaseloreError, NotFoundError, UnreachableError, UsageError
from caselore.core.home import Home
from caselore.core.plugins import load_class
from caselore.core.settings import Settings
from caselore.core.settings.editing import edit_settings
from caselore.core.settings.sources import SourceSettings
from caselore.ingest.sources.protocol import Source

# `sources add` takes the first kind that recognises an address, so the general ones come last.
KINDS = {
    "freshdesk": "caselore.ingest.sources.freshdesk:FreshdeskSource",
    "intercom": "caselore.ingest.sources.intercom:IntercomSource",
    "confluence": "caselore.ingest.sources.confluence:ConfluenceSource",
    "llamaindex": "caselore.ingest.sources.llama_index:LlamaIndexSource",
    "zendesk": "caselore.ingest.sources.zendesk:ZendeskSource",
    "sitemap": "caselore.ingest.sources.sitemap:SitemapSource",
    "files": "caselore.ingest.sources.files:FileSource",
}


def source_kind(kind: str) -> type[Source]:
    """The class of a built-in kind, or of `module:Class`."""
    if kind not in KINDS and not re.fullmatch(r"\w[\w.]*:\w+", kind):
        raise UsageError(
            f"{kind!r} is no type of source; use {', '.join(sorted(KINDS))} or module:Class."
        )
    loaded: type[Source] = load_class(KINDS.get(kind, kind), "A source's type", Source)
    return loaded


def source_options(name: str, table: SourceSettings | Mapping[str, Any]) -> SourceSettings:
    """A source's settings as its kind's `Options`. Raises CaseloreError if a key is wrong."""
    given = table.model_dump(exclude_unset=True) if isinstance(table, SourceSettings) else table
    kind = source_kind(given.get("type", "files"))
    keys = kind.Options.model_fields
    if unknown := [key for key in given if key not in keys]:
        raise CaseloreError(
            f"Unknown setting sources.{name}.{unknown[0]}; use one of: {', '.join(keys)}."
        )
    try:
        options = kind.Options(**given)
    except ValidationError as error:
        first = error.errors()[0]
        what = f"setting sources.{name}.{first['loc'][0]}" if first["loc"] else f"source {name}"
        reason = first["msg"].removeprefix("Value error, ")
        raise CaseloreError(f"The {what} is wrong: {reason}.") from error
    try:
        GitIgnoreSpec.from_lines((*options.include, *options.exclude))
    except ValueError as error:
        raise CaseloreError(f"Correct include or exclude in the source {name}. {error}") from error
    if getattr(options, kind.where_key) is None:
        raise CaseloreError(f"The source {name} needs a {kind.where_key}; add it to caselore.toml.")
    return options


def open_source(name: str, home: Home, settings: Settings) -> Source:
    """The source of this name, with its settings checked."""
    options = source_options(name, settings.sources[name])
    checked = settings.model_copy(update={"sources": {**settings.sources, name: options}})
    return source_kind(options.type)(name, home, checked)


def check_source(home: Home, settings: Settings, name: str) -> dict[str, Any]:
    """`ok` and `message`: whether a source's credentials work, and what they can see.

    The message is None for a source that has none to try.
    """
    if name not in settings.sources:
        raise NotFoundError(f"There is no source named {name}; `caselore sources` lists them.")
    once = settings.sources[name].model_copy(update={"retries": 0})
    source = open_source(name, home, settings.model_copy(update={"sources": {name: once}}))
    try:
        return {"ok": True, "message": source.check()}
    except UnreachableError as error:
        return {"ok": False, "message": str(error)}


def describe_sources(sources: Mapping[str, SourceSettings]) -> list[dict[str, Any]]:
    """Each source's name and settings, with the names of the variables that it signs in with."""
    described = []
    for name, table in sources.items():
        options, kind = source_options(name, table), source_kind(table.type)
        keys = options.model_dump(mode="json")
        where = keys[kind.where_key]
        facts = {
            "secrets": options.secrets,
            "where": ", ".join(where) if isinstance(where, list) else where,
            "default_audience": kind.default_audience,
        }
        described.append({"name": name, **keys, **facts})
    return described


def add_source(
    home: Home, known: Mapping[str, SourceSettings], name: str, where: str, given: Mapping[str, Any]
) -> None:
    """Record a new source. Its type, unless given, is told from `where`."""
    if check_name(name) in known:
        raise UsageError(f"There is a source named {name}; remove it, or choose another name.")
    table = {key: value for key, value in given.items() if value is not None}
    if "type" not in table:
        table["type"] = next(kind for kind in KINDS if source_kind(kind).recognises(where, table))
    if table["type"] != "files":
        table[source_kind(table["type"]).where_key] = where
    try:
        source = source_options(name, table)
    except CaseloreError as error:
        raise UsageError(str(error)) from error
    if source.type == "files":
        remember_paths(home, known, [Path(where)], name, table)
        return
    for other_name, other in known.items():
        shared = [s for s in source_options(other_name, other).secrets if s in source.secrets]
        if shared and _host(other) != _host(source):
            raise UsageError(
                f"{shared[-1]} belongs to {other_name}, and is not sent to another host. "
                "Give this source its own variables with --env-prefix."
            )
    edit_settings(home, {("sources", name, key): value for key, value in table.items()})


def _host(source: SourceSettings) -> str:
    return urlsplit(source.url or "").netloc.lower()


def check_name(name: str) -> str:
    """The name, if it can start a document's id. Raises UsageError if not."""
    if not re.fullmatch(r"[^/:\s](?:[^/:\n]*[^/:\s])?", name):
        raise UsageError(f"{name!r} cannot name a source; use a name without '/' or ':'.")
    return name


def remember_paths(
    home: Home,
    known: Mapping[str, SourceSettings],
    paths: Sequence[Path],
    name: str | None,
    options: Mapping[str, Any],
) -> list[str]:
    """Record each path as a source, or as part of one. Return the names of those sources."""
    roots = [path.expanduser().resolve() for path in paths]
    for given, root in zip(paths, roots, strict=True):
        if given.parts[:1] in (("http:",), ("https:",)):
            raise UsageError("Add a web address with `caselore sources add NAME URL`.")
        if not root.exists():
            raise CaseloreError(f"{given} does not exist; give a folder or a file to ingest.")
        if root.is_relative_to(home.path):
            raise UsageError(f"{given} is inside the home; keep your documents in another folder.")
    places = {n: [home.path / Path(p).expanduser() for p in s.paths] for n, s in known.items()}
    names = []
    for root in roots:
        chosen = check_name(name) if name else _name_for(root, places)
        if chosen in known and known[chosen].type != "files":
            raise UsageError(f"The source {chosen} is not a folder; choose another --name.")
        if chosen in known and any(path in root.parents for path in places[chosen]):
            _check_fits(root, chosen, known[chosen], options)
        places[chosen] = _with_root(places.get(chosen, []), root)
        names.append(chosen)
    changes: dict[tuple[str, ...], Any] = {}
    for chosen in names:
        changes["sources", chosen, "paths"] = [str(path) for path in places[chosen]]
        changes |= {("sources", chosen, k): v for k, v in options.items() if v is not None}
    edit_settings(home, changes)
    return list(dict.fromkeys(names))


def _check_fits(part: Path, name: str, source: SourceSettings, options: Mapping[str, Any]) -> None:
    """Options are a whole source's: `--audience public` on one subfolder would publish them all."""
    stored = source.model_dump(mode="json")
    if differing := [k for k, v in options.items() if v is not None and v != stored.get(k)]:
        raise UsageError(
            f"{part} is a part of the source {name}, and {differing[0]} would apply to all of it. "
            "Give the source's own folder, or exclude this part there and give it another --name."
        )


def _with_root(paths: list[Path], root: Path) -> list[Path]:
    if any(root.is_relative_to(path) for path in paths):
        return paths
    # A path that has vanished was moved to the new one, unless the new one is just another export.
    moved = [p for p in paths if not p.exists() and (root.is_dir() or p.name == root.name)]
    return [*(p for p in paths if p not in moved and not p.is_relative_to(root)), root]


def default_name(root: Path) -> str:
    """What a new source of this file or folder is called, unless that name is taken."""
    return re.sub(r"[/:\s]+", "-", root.name if root.is_dir() else root.stem) or "files"


def _name_for(root: Path, places: Mapping[str, list[Path]]) -> str:
    for name, paths in places.items():
        if any(root.is_relative_to(path) for path in paths):
            return name
    plain = default_name(root)
    name, number = plain, 1
    while name in places and (not places[name] or any(p.exists() for p in places[name])):
        number += 1
        name = f"{plain}-{number}"
    return name
