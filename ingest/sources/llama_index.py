"""Any installed LlamaIndex reader as a source: Notion, Google Drive, a database and the rest."""

import json
import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import redirect_stdout
from dataclasses import replace
from datetime import date
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from caselore.core.dates import parse_timestamp
from caselore.core.decoding import clean_text
from caselore.core.documents import Document, Problem, Reading
from caselore.core.errors import UnreachableError
from caselore.core.redaction import Redactor
from caselore.core.settings.sources import SourceSettings
from caselore.ingest.readers import reader_version
from caselore.ingest.readers.job import FileJob
from caselore.ingest.sources.protocol import Change, Fetched, Gone, Source, short_digest

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_SECRET_ARGUMENT = re.compile(r"(?i)(?:.*_)?(?:token|password|secret|(?:api|access|private)_?key)")
_PASSWORD_IN_ADDRESS = re.compile(r"://[^\s:/@]*:[^\s/@]+@")
_CONVERSATIONS = re.compile(r"(?i)slack|discord|telegram|whatsapp|mail|imap|mbox|jira|issues")
_ID_FIELDS = ("id", "doc_id", "document_id", "page_id", "file_id", "file_path", "url", "channel")
_TITLE_FIELDS = ("title", "name", "subject", "file_name")
_URL_FIELDS = ("url", "link", "web_url", "source")
_DATE_FIELDS = ("updated_at", "modified_at", "last_edited_time", "last_modified_date", "modified")
_CHANGES_ON_EACH_READ = re.compile(r"accessed|fetched|retrieved|crawled|loaded|scraped")
_MARKDOWN = re.compile(r"^#{1,6} \S|^```|\]\(https?://|^\|[ :|-]+\|$", re.MULTILINE)
_HTML = re.compile(r"(?i)\s*<(?:!doctype|html|body|article|div|p|h[1-6]|ul|ol|table)\b")
_SUFFIXES = {"markdown": ".md", "html": ".html", "text": ".txt"}
_NOTION_LOSES = (
    "NotionPageReader can miss all that follows a page's first 100 blocks, and reads no tables. "
    "Export the pages from Notion as Markdown, and ingest that file instead."
)
_UNTITLED = "untitled"
_LONGEST_FIELD = 200


class LlamaIndexSettings(SourceSettings):
    reader: str | None = Field(
        default=None,
        description="The reader's class, such as `DatabaseReader`, or `module:Class`.",
    )
    arguments: dict[str, Any] = Field(
        default_factory=dict,
        description="The arguments of the class. `${NAME}` stands for an environment variable.",
    )
    load: dict[str, Any] = Field(
        default_factory=dict, description="The arguments of its `load_data`, in the same form."
    )
    id_field: str | None = Field(
        default=None,
        description="The metadata field that identifies a document from one sync to the next. By "
        "default, the id that the reader gives, or a field such as `id`, `file_path` or `url`.",
    )
    title_field: str | None = Field(
        default=None,
        description="The metadata field with the title. By default `title`, `name`, `subject` or "
        "`file_name`, or else the first line.",
    )
    url_field: str | None = Field(
        default=None,
        description="The metadata field with the document's address. By default `url`, `link`, "
        "`web_url` or `source`.",
    )
    format: Literal["markdown", "html", "text"] | None = Field(
        default=None, description="How the reader's text is written. By default it is told from it."
    )

    @property
    def secrets(self) -> list[str]:
        return list(dict.fromkeys(_VARIABLE.findall(repr((self.arguments, self.load)))))

    @field_validator("arguments", "load")
    @classmethod
    def _check_no_secret(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        def check(name: str, text: str) -> str:
            is_secret = _SECRET_ARGUMENT.fullmatch(name) or _PASSWORD_IN_ADDRESS.search(text)
            if text and is_secret and not _VARIABLE.search(text):
                raise ValueError(
                    f"secrets come from the environment, so write the one in {name} as ${{NAME}}"
                )
            return text

        _with_texts(arguments, check)
        return arguments


class LlamaIndexSource(Source):
    Options = LlamaIndexSettings
    options: LlamaIndexSettings
    where_key = "reader"

    @classmethod
    def recognises(cls, where: str, given: Mapping[str, Any]) -> bool:
        is_class = re.fullmatch(r"llama_index\.[\w.:]+|[A-Z]\w*Reader", where)
        return bool(is_class) and not Path(where).exists()

    def check(self) -> str:
        count = len(self._by_id(self._load())[0])
        return f"{self.options.reader} gives {count} document{'' if count == 1 else 's'}."

    def changes(self, known: Mapping[str, str], cursor: Mapping[str, Any]) -> Iterator[Change]:
        items, without_id = self._by_id(self._load())
        if (self.options.reader or "").endswith("NotionPageReader"):
            yield Reading(warnings=(Problem(self.options.reader or "", _NOTION_LOSES),))
        if without_id:
            reason = (
                f"The reader gives no lasting id for {without_id} of its documents, so an edited "
                "one counts as new. Set id_field to a metadata field that identifies them."
            )
            yield Reading(warnings=(Problem(self.options.reader or "", reason),))
        for item, parts in items.items():
            fetched = self._fetched(item, parts)
            if fetched.fingerprint != known.get(item):
                yield fetched
        yield from map(Gone, known.keys() - items.keys())

    def _load(self) -> list[Any]:
        """Return all of the reader's documents, since a reader cannot be asked what changed."""
        name = self.options.reader or ""
        if unset := [v for v in self.options.secrets if not os.environ.get(v, "").strip()]:
            raise UnreachableError(f"It needs {' and '.join(unset)} in the environment.")
        arguments, load = (
            _with_texts(given, lambda _, text: _VARIABLE.sub(lambda m: os.environ[m[1]], text))
            for given in (self.options.arguments, self.options.load)
        )
        with redirect_stdout(sys.stderr):  # some readers print, which would break --json
            reader = _reader_class(name)
            try:
                return list(reader(**arguments).load_data(**load))
            except Exception as error:  # noqa: BLE001 (each reader has its own errors)
                said = self._without_secrets(" ".join(str(error).split()))
                said = Redactor(self.settings.redaction).redact(said[:2000])[:300].rstrip(".")
                raise UnreachableError(
                    f"{name} failed ({type(error).__name__}: {said}). "
                    "Check the source's arguments and load against the reader's own manual."
                ) from None

    def _by_id(self, documents: list[Any]) -> tuple[dict[str, list[Any]], int]:
        """Return the parts of each item, such as a file's pages, and how many had no id."""
        items, without_id = defaultdict(list), 0
        for document in documents:
            if field := self.options.id_field:
                if (item := _first(document.metadata, field)) is None:
                    fields = ", ".join(document.metadata) or "none"
                    raise UnreachableError(
                        f"A document has no {field}. Set id_field to one of its fields: {fields}."
                    )
            elif "id_" in document.model_fields_set:  # else LlamaIndex made one up just now
                item = document.id_
            elif (item := _first(document.metadata, *_ID_FIELDS)) is None:
                item, without_id = short_digest(document.text.encode()), without_id + 1
            items[self._without_secrets(item)].append(document)
        return items, without_id

    def _fetched(self, item: str, parts: list[Any]) -> Fetched:
        options, fields = self.options, parts[0].metadata
        text = self._without_secrets("\n\n".join(part.text for part in parts))
        title = _first(fields, *([options.title_field] if options.title_field else _TITLE_FIELDS))
        url = _first(fields, *([options.url_field] if options.url_field else _URL_FIELDS)) or ""
        is_link = re.match(r"(?i)https?://", url) and url == self._without_secrets(url)
        is_conversation = options.kind is None and _CONVERSATIONS.search(options.reader or "")
        stated: dict[str, Any] = {
            "doc_id": f"{self.name}/{item}",
            "title": clean_text(title) if title else None,
            "url": url if is_link else None,
            "updated_at": parse_timestamp(_first(fields, *_DATE_FIELDS) or ""),
            "metadata": self._metadata(fields),
            "kind": "ticket" if is_conversation else options.kind,
            "audience": "internal" if _first(fields, "audience") not in (None, "public") else None,
        }
        written = options.format or (
            "html" if _HTML.match(text) else "markdown" if _MARKDOWN.search(text) else "text"
        )
        name, origin = _UNTITLED + _SUFFIXES[written], stated["url"] or stated["doc_id"]
        state = (text, stated, name, reader_version(name, self.settings.reading))
        fingerprint = short_digest(json.dumps(state, sort_keys=True).encode())
        if not text.strip():
            return Fetched(item, fingerprint, Reading(skipped=(Problem(origin, "It is empty."),)))
        job = FileJob(
            source_name=self.name,
            relative_path=name,
            origin=origin,
            data=text.encode(errors="replace"),
            source=SourceSettings(kind="article", encoding="utf-8"),
            limits=self.settings.reading,
        )
        return Fetched(item, fingerprint, job, amend=partial(_as_stated, stated))

    def _metadata(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """Return the short, lasting fields, to filter on."""
        kept: dict[str, Any] = {}
        for name, value in fields.items():
            if _CHANGES_ON_EACH_READ.search(name.lower()):
                continue
            if name == "tags":
                tags = value if isinstance(value, list | tuple) else str(value or "").split(",")
                kept[name] = [str(tag).strip() for tag in tags if str(tag).strip()]
            elif isinstance(value, int):
                kept[name] = value
            elif isinstance(value, str | date) and len(str(value)) <= _LONGEST_FIELD:
                kept[name] = self._without_secrets(clean_text(str(value)))
        return kept

    def _without_secrets(self, text: str) -> str:
        for variable in self.options.secrets:
            if len(secret := os.environ[variable]) >= 8:  # a shorter one is a port or a name
                text = text.replace(secret, f"${{{variable}}}")
        return text


def _as_stated(stated: Mapping[str, Any], document: Document) -> Document:
    """Return the document that the text gave, with what the reader's metadata says of it."""
    changes = {name: value for name, value in stated.items() if value}
    changes["metadata"] = {**document.metadata, **stated["metadata"]}
    if "title" not in changes and document.title.lower() == _UNTITLED:
        changes["title"] = document.text.partition("\n")[0][:100]
    return replace(document, **changes)


def _first(fields: Mapping[str, Any], *names: str) -> str | None:
    """Return the first of these fields that has a value. Readers spell `file id` in many ways."""
    values = {re.sub(r"[\W_]", "", key.lower()): value for key, value in fields.items()}
    found = (values.get(re.sub(r"[\W_]", "", name.lower())) for name in names)
    return next((str(value) for value in found if value is not None and value != ""), None)


def _with_texts(value: Any, change: Callable[[str, str], str], name: str = "") -> Any:
    """Return nested arguments with `change(name, text)` in place of each text."""
    if isinstance(value, Mapping):
        return {key: _with_texts(inner, change, key) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_with_texts(inner, change, name) for inner in value]
    return change(name, value) if isinstance(value, str) else value


def _reader_class(name: str) -> Any:
    module, _, attribute = name.replace(":", ".").rpartition(".")
    try:
        reader = getattr(import_module(module or _module_with(attribute)), attribute)
    except (ImportError, AttributeError) as error:
        raise UnreachableError(
            f"The reader {name} cannot be loaded ({error}). Install its package, such as "
            "llama-index-readers-database, in the environment that Caselore runs in."
        ) from error
    if not (isinstance(reader, type) and hasattr(reader, "load_data")):
        raise UnreachableError(f"{name} is no reader, since it has no load_data. Name a reader.")
    return reader


def _module_with(class_name: str) -> str:
    """Return the installed reader package that offers a class, without importing the others."""
    namespace = find_spec("llama_index.readers")
    for folder in (namespace and namespace.submodule_search_locations) or ():
        for file in sorted(Path(folder).glob("*/__init__.py")):
            if re.search(rf"\b{re.escape(class_name)}\b", file.read_text("utf-8")):
                return f"llama_index.readers.{file.parent.name}"
    return "llama_index.core.readers"
