"""The manual's links, commands, flags and settings exist, and its sample output is true.

A sample is a `console` block of `$ caselore ...` lines, each followed by what it prints. A page's
samples run in order on a copy of the demo's home, in a folder that has the demo's `articles` and
`tickets.csv`, and the checkout's `datasets` and `docs`. "..." stands for any text.
"""

import re
import shlex
import shutil
import tomllib
from dataclasses import fields
from functools import cache
from itertools import pairwise, takewhile
from unittest.mock import ANY
from urllib.parse import unquote, urlsplit

import pytest
import typer.main
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from caselore import Answer, Caselore, CaseloreError
from caselore.cli import app
from caselore.core.settings import Settings, load_settings
from caselore.core.settings.removed import REMOVED_KEYS
from caselore.ingest.sources.registry import KINDS, source_options

from support.homes import CHECKOUT, DEMO, run, write_files

README = CHECKOUT / "README.md"
PAGES = [*sorted(CHECKOUT.glob("*.md")), *sorted((CHECKOUT / "docs").rglob("*.md"))]
ROOT = typer.main.get_command(app)
SHELLS = ("sh", "bash", "console", "cron")
# Other tests run these: they wait for a person or a signal, or start Prefect.
NOT_RUN = ("serve", "schedule", "mcp", "chat", "setup", "demo")
# Blocks that a reader types or saves. Any other block is taken for output, and must be checked.
INPUTS = ("sh", "bash", "cron", "toml", "python", "nginx", "ini", "yaml", "markdown")
DRAWINGS = ("architecture.md",)
# What differs from run to run: a snapshot, a time or a date, an id, and a score's last digit.
VARYING = (
    r"\b\d{8}T\d{6}Z-[0-9a-f]{6}\b",
    r"\b\d{4}-\d\d-\d\d(?:T[\d:]{8}Z)?",
    r"(?<![0-9a-z])(?=\d*[a-f])[0-9a-f]{8,}\b|\b\d{16}\b",
    r"(?<=\b\d\.\d\d)\d+\b",
)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@cache
def tokens(page):
    parsed = MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    return [each for token in parsed for each in (token, *(token.children or ()))]


def blocks(page, *languages):
    return [t.content for t in tokens(page) if t.type == "fence" and t.info in languages]


def spans(page):
    return [token.content for token in tokens(page) if token.type == "code_inline"]


def typed_lines(page):
    """The commands in shell blocks. In a block that has prompts, the other lines are output."""
    for block in blocks(page, *SHELLS):
        lines = block.replace("\\\n", " ").splitlines()
        yield from [line[2:] for line in lines if line.startswith("$ ")] or lines


def invocations(lines):
    """The words after each `caselore` that starts a command."""
    for line in lines:
        if found := re.search(r"(?:^|[|;&*] +|/bin/|=\S+ +|^\d.*\d +)caselore ([a-z-].*)", line):
            words = shlex.shlex(found[1], posix=True, punctuation_chars="|;&>")
            words.whitespace_split = True
            yield list(takewhile(lambda word: word[:1] not in tuple("|;&>"), words))


def flags_of(command):
    options = (given for given in command.params if given.param_type_name == "option")
    return {name: given for given in options for name in (*given.opts, *given.secondary_opts)}


def all_commands(command=ROOT, path=()):
    yield path, command
    for name, below in getattr(command, "commands", {}).items():
        yield from all_commands(below, (*path, name))


def faults_in_command(words):
    command, rest = ROOT, iter(words)
    for word in rest:
        name, has_value, _ = word.partition("=")
        if re.fullmatch(r"--?[a-z][a-z-]*", name):
            if given := flags_of(command).get(name):
                if not (given.is_flag or has_value):
                    next(rest, None)
            elif name not in ("-h", "--help"):
                yield f"no flag {name} in: caselore {' '.join(words)}"
        elif getattr(command, "commands", None) and re.fullmatch(r"[a-z-]+", word):
            if word not in command.commands:
                yield f"no command {word} in: caselore {' '.join(words)}"
                return
            command = command.commands[word]


def faults_in_commands(page):
    lines = [*typed_lines(page), *spans(page)]
    for words in invocations(lines):
        yield from faults_in_command(words)
    known = {"--help", *(flag for _, command in all_commands() for flag in flags_of(command))}
    for script in (CHECKOUT / "install.py", *(CHECKOUT / "benchmarks").rglob("*.py")):
        known |= set(re.findall(r'"(--[a-z-]+)"', script.read_text()))
    for flag in (re.match(r"--[a-z][a-z-]*", span) for span in spans(page)):
        if flag and flag[0] not in known:
            yield f"no command has {flag[0]}"
    targets = re.findall(r"(?m)^([a-z-]+):", (CHECKOUT / "Makefile").read_text())
    for target in (re.match(r"make ([a-z][a-z-]*)", line) for line in lines):
        if target and target[1] not in targets:
            yield f"no target {target[0]}"


def anchors(page):
    """As GitHub names them."""
    pairs = pairwise(tokens(page))
    titles = (after.content for before, after in pairs if before.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def local_links(page):
    """Each link's file and anchor."""
    for token in tokens(page):
        address = urlsplit(str(token.attrs.get("href") or token.attrs.get("src") or "none:"))
        if not address.scheme:
            file = page.parent / unquote(address.path) if address.path else page
            yield file.resolve(), address.fragment


def faults_in_links(page):
    for file, anchor in local_links(page):
        if not file.exists():
            yield f"no file {file.name}"
        elif anchor and file.suffix == ".md" and anchor not in anchors(file):
            yield f"no heading {file.name}#{anchor}"


def faults_in_settings(page, scratch):
    tables = {name: f.annotation for name, f in Settings.model_fields.items() if name != "sources"}
    text = page.read_text(encoding="utf-8").lower()
    named = re.findall(r"caselore_([a-z]+)__([a-z0-9_]+?)(?=__|\b)", text)
    named += [m.groups() for s in spans(page) if (m := re.match(r"(\w+)\.(\w+)( =|$)", s))]
    # The same spelling names a file, a method of `lore.memory` or a field of an answer.
    others = {"py", "md", "json", "jsonl", "lock", "sqlite", "txt", *dir(type(Caselore().memory))}
    others |= {field.name for field in fields(Answer)}
    others.add("exclude")  # `search.exclude` is a key in MkDocs's front matter
    if page.name in ("upgrading.md", "CHANGELOG.md"):
        others |= {name.partition(".")[2] for name in REMOVED_KEYS}
    for table, key, *_ in named:
        if table in tables and key not in tables[table].model_fields and key not in others:
            yield f"no setting {table}.{key}"
    for block in blocks(page, "toml"):
        try:
            if tomllib.loads(block).keys() & Settings.model_fields.keys():
                loaded = load_settings(write_files(scratch, {"a.toml": block}) / "a.toml")
                for name, source in loaded.sources.items():
                    if source.type in KINDS and (source.url or source.paths):
                        source_options(name, source)
        except (CaseloreError, tomllib.TOMLDecodeError) as error:
            yield str(error)


def samples(page):
    """Each command that has a prompt, and the text under it."""
    for block in blocks(page, "console"):
        for step in re.split(r"(?m)^\$ ", block.replace("\\\n", " "))[1:]:
            yield step.partition("\n")[::2]


def unchecked_blocks(page):
    for token in tokens(page):
        if token.type not in ("fence", "code_block"):
            continue
        has_prompt = token.content.startswith("$ ")
        if token.info == "console":
            is_checked = has_prompt
        elif token.info in INPUTS or token.content.startswith('{"mcpServers"'):
            is_checked = not has_prompt
        else:
            is_checked = page.name in DRAWINGS or (page == README and token.info == "text")
        if not is_checked:
            yield token.content


def is_shown_by(sample, printed):
    def plain(text):
        for pattern in VARYING:
            text = re.sub(pattern, "#", text)
        return " ".join(text.split())

    pieces = (re.escape(piece.strip()) for piece in re.split(r"\.\.\.|…", plain(sample)))
    return re.fullmatch(".*".join(pieces), plain(printed)) is not None


def faults_in_samples(page, folder):
    for line, sample in samples(page):
        program, *words = shlex.split(line, comments=True)
        if program != "caselore" or {"|", ">", "&&"} & set(words):
            yield f"only a plain caselore command can be checked: {line}"
            continue
        done = run(*words, code=ANY, cwd=folder)
        both_streams = re.sub(r"(?m)^[\w ]+: [\d,]+ of [\d,]+\n", "", done.output)  # less progress
        if not (is_shown_by(sample, done.stdout) or is_shown_by(sample, both_streams)):
            yield f"$ {line}\nnow prints:\n{done.output}"


@each_page
def test_all_that_a_page_names_exists(page, tmp_path):
    faults = [
        *faults_in_links(page),
        *faults_in_commands(page),
        *faults_in_settings(page, tmp_path),
    ]

    assert not faults, "\n".join(faults)


def test_a_wrong_page_is_noticed(tmp_path):
    text = """# Title

[a](gone.md) [b](#title) [c](#other) `search.mode` `search.nonsense` `--nonsense` `make nonsense`
`caselore memory nonsense` `CASELORE_LOG__NONSENSE=1`

```sh
caselore --home demo search "a --b" -k 3 --jsno | jq --tab
```

```toml
[server]
prot = 1
```
"""
    page = write_files(tmp_path, {"page.md": text}) / "page.md"

    assert len(list(faults_in_links(page))) == 2
    assert len(list(faults_in_commands(page))) == 4
    assert len(list(faults_in_settings(page, tmp_path))) == 3


@each_page
def test_a_page_shows_no_output_that_is_not_checked(page):
    assert list(unchecked_blocks(page)) == []


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if any(samples(p))], ids=lambda p: p.name)
def test_sample_output_is_what_the_command_prints(page, demo_home, tmp_path):
    for path in (CHECKOUT / "datasets", CHECKOUT / "docs", DEMO / "articles", DEMO / "tickets.csv"):
        (tmp_path / path.name).symlink_to(path)

    faults = list(faults_in_samples(page, tmp_path))

    assert not faults, "\n".join(faults)


@pytest.mark.slow
def test_the_readmes_quoted_draft_is_what_its_ticket_gets(lore):
    ticket = re.search(r"(?m)^> (.+)", README.read_text(encoding="utf-8"))[1]
    drafts = [block.strip() for block in blocks(README, "text")]

    drafts.remove(lore.ask(ticket, reply=True).answer)

    assert len(drafts) == 1  # the one that a language model wrote


def test_a_wrong_sample_is_noticed(tmp_path):
    text = """```console
$ caselore lessons delete
...Missing argument...
$ caselore --version
caselore 0.0.1
$ caselore --version | cat
```

```text
Published.
```

```sh
$ caselore status
```

```console
Published.
```
"""
    page = write_files(tmp_path, {"page.md": text}) / "page.md"

    assert len(list(faults_in_samples(page, tmp_path))) == 2
    assert len(list(unchecked_blocks(page))) == 3
    assert is_shown_by("Id 5b71b73f08, 0.812\n...", "Id e8b57cb5b8, 0.814\nand more")
    assert not is_shown_by("9 of 13, 0.812", "9 of 13, 0.912")
    assert not is_shown_by("9 of 13", "9 of 13 and more")


def test_the_manual_stays_short():
    pages = [README, *(CHECKOUT / "docs").glob("*.md")]

    assert sum(len(page.read_text(encoding="utf-8").split()) for page in pages) < 27_300


def test_every_page_can_be_reached_and_every_command_is_described():
    linked = {file for page in PAGES for file, _ in local_links(page) if file != page}
    manual = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)

    assert [page.name for page in PAGES if page not in {README, *linked}] == []
    assert [name for name in ROOT.commands if f"caselore {name}" not in manual] == []


@pytest.mark.slow
def test_the_readmes_commands_run(built_demo_home, home, tmp_path, monkeypatch):
    # The demo home's vectors are reused, since the same text is ingested again.
    shutil.copytree(built_demo_home, home)
    shutil.copytree(DEMO / "articles", tmp_path / "path/to/articles")
    shutil.copy(DEMO / "tickets.csv", tmp_path / "path/to")
    write_files(tmp_path, {"ticket.txt": "Hi,\n\nI cannot sign in since the upgrade.\n\nThanks"})
    for folder in ("datasets", "docs"):
        (tmp_path / folder).symlink_to(CHECKOUT / folder)
    monkeypatch.chdir(tmp_path)
    commands = [words for words in invocations(typed_lines(README)) if words[0] not in NOT_RUN]

    for words in commands:
        shortened = ["--no-rerank", "--limit", "10"] if words[0] in ("eval", "tune") else []
        done = CliRunner().invoke(app, [*words, *shortened], catch_exceptions=False)
        assert done.exit_code == 0 and done.stdout.strip(), (words, done.output)

    assert {"ingest", "ask"} <= {words[0] for words in commands}
