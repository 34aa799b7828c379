"""Caselore's readers beside unstructured's partitioners and pandoc, on any folder of files.

python benchmarks/readers.py FOLDER... [--show]

A folder's expected.jsonl says what a correct reader finds, in lines such as
{"file": "a.rtf", "contains": ["costs $49"], "absent": ["$491"]}. A file that it does not list is
compared with Caselore's reading, word by word: that shows where to look, not who is right.

The other readers need these, best in an environment of their own:
pip install "unstructured[csv,pdf,rtf,xlsx]"
"""

import argparse
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

import pypandoc

# Importing this switches off unstructured's telemetry, and its download of a spaCy model.
import caselore.ingest.readers.office.word  # noqa: F401
from caselore.core.documents import Block
from caselore.core.redaction import Redactor
from caselore.core.settings.redaction import RedactionSettings
from caselore.ingest.readers import read_file
from caselore.ingest.readers.article import title_from_name
from caselore.ingest.readers.html.blocks import html_blocks
from caselore.ingest.readers.job import FileJob

# Each partitioner has the options that bring it closest to what Caselore needs.
PARTITIONERS = {
    ".csv": ("csv", {}),
    ".docx": ("docx", {}),
    ".eml": ("email", {"process_attachments": True}),
    ".epub": ("epub", {}),
    ".html": ("html", {"skip_headers_and_footers": True}),
    ".msg": ("msg", {"process_attachments": True}),
    ".odt": ("odt", {}),
    ".pdf": ("pdf", {"strategy": "fast"}),  # the other strategies download a model
    ".pptx": ("pptx", {"include_slide_notes": True}),
    ".rst": ("rst", {}),
    ".rtf": ("rtf", {}),
    ".txt": ("text", {}),
    ".xls": ("xlsx", {}),
    ".xlsx": ("xlsx", {}),
}
PANDOC = {".adoc": "asciidoc", ".epub": "epub", ".odt": "odt", ".rst": "rst", ".rtf": "rtf"}
redact = Redactor(RedactionSettings()).redact  # the same masking for every reader


def with_links(blocks: Iterable[Block]) -> list[str]:
    return [text for block in blocks for text in (block.text, *(x.url for x in block.links))]


def by_caselore(file: Path) -> list[str]:
    job = FileJob(
        source_name="kb", relative_path=file.name, origin=file.name, data=file.read_bytes()
    )
    texts = [text for d in read_file(job).documents for text in (d.title, *with_links(d.blocks))]
    return [text for text in texts if text != title_from_name(file.name)]


def by_unstructured(file: Path) -> list[str]:
    name, options = PARTITIONERS[file.suffix]
    partition = getattr(import_module(f"unstructured.partition.{name}"), f"partition_{name}")
    texts = []
    for element in partition(filename=str(file), languages=["eng"], **options):
        about = element.metadata
        table = about.text_as_html if element.category == "Table" else None
        texts += with_links(html_blocks(table)) if table else [element.text]
        texts += [about.subject or "", *(about.link_urls or ())]
    return texts


def by_pandoc(file: Path) -> list[str]:
    """Pandoc's HTML, read by Caselore's rules for HTML."""
    options = ["--sandbox", "--standalone", "--quiet"]
    html = pypandoc.convert_file(file, "html", PANDOC[file.suffix], extra_args=options)
    return with_links(html_blocks(html))


def flat(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


def readings(file: Path) -> dict[str, str]:
    readers = {"caselore": by_caselore}
    readers |= {"unstructured": by_unstructured} if file.suffix in PARTITIONERS else {}
    readers |= {"pandoc": by_pandoc} if file.suffix in PANDOC else {}
    texts = {}
    for name, read in readers.items():
        try:
            texts[name] = flat(redact("\n".join(read(file))))
        except ImportError:
            raise
        except Exception as error:  # noqa: BLE001 - parsers raise anything
            print(f"{file.name}: {name} failed: {flat(repr(error))[:120]}")
            texts[name] = ""
    return texts


def expectations(folder: Path) -> dict[str, dict[str, list[str]]]:
    """Each file's phrases. A file may have several lines, and a line a single phrase."""
    listed: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for file in folder.glob("expected.jsonl"):
        for entry in map(json.loads, file.read_bytes().splitlines()):
            for key in entry.keys() & {"contains", "absent", "refused"}:
                phrases = entry[key]
                listed[entry["file"]][key] += phrases if isinstance(phrases, list) else [phrases]
    return listed


def faults(text: str, expected: dict[str, list[str]] | None, ours: str) -> list[list[str]]:
    """What is missing from a reading, and what should not be in it."""
    if expected:
        lost = [phrase for phrase in expected["contains"] if flat(phrase) not in text]
        return [lost, [phrase for phrase in expected["absent"] if flat(phrase) in text]]
    found, wanted = (set(re.findall(r"\w+|[✓✗]", either)) for either in (text, ours))
    return [sorted(wanted - found), sorted(found - wanted)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--show", action="store_true", help="print each difference")
    arguments = parser.parse_args()
    totals: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for folder in arguments.folders:
        listed = expectations(folder)
        for file in sorted(folder.rglob("*")):
            expected = listed.get(file.name)
            if file.suffix not in PARTITIONERS | PANDOC or "refused" in (expected or ()):
                continue
            texts = readings(file)
            for reader, text in texts.items():
                lost, extra = faults(text, expected, texts["caselore"])
                total = totals["expected" if expected else "caselore", file.suffix, reader]
                total.update(files=1, agree=not lost + extra, lose=bool(lost), add=bool(extra))
                if arguments.show and lost + extra:
                    print(f"{file.name}: {reader} loses {lost[:12]}, adds {extra[:12]}")
    print(
        "| Against | Format | Reader | Files | Agree | Lose text | Add text |\n"
        + "| --- " * 7
        + "|"
    )
    for key, total in sorted(totals.items()):
        print("|", " | ".join((*key, *(str(int(count)) for count in total.values()))), "|")


if __name__ == "__main__":
    main()
