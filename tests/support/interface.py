"""What a release offers to programs, as one line for each fact.

It runs under every release, so it uses only public names and the few that no release has moved.
A line is `SUBJECT: FACT`. A fact that starts with "needs" is a demand on the caller.
"""

import asyncio
import dataclasses
import inspect
import json
import typing
from importlib import import_module

import typer.main
from mcp import Client
from typer.testing import CliRunner

from caselore import Caselore, CaseloreError
from caselore.cli import app
from caselore.core.settings import Settings, load_settings
from caselore.mcp_server import create_server

from support.homes import DEMO, write_lines

INTERNAL = "How much can a rep refund without approval?"  # its article has more metadata
ARTICLE, QUESTION = "help/sign-in/after-upgrade.md", "sign-in fails after an upgrade"
OFF_TOPIC, FACT = "Do we ship to Brazil?", "We run all of our kiosks on Chromebooks."
_LIMITS = ("minimum", "maximum", "exclusiveMinimum", "minLength", "maxLength", "maxItems")
_BY_ADDRESS = {"url": "https://acme.example", "requests_per_second": 1, "retries": 1}
_BY_PATTERN = {"include": ["*.md"], "exclude": ["old/"]}
SOURCES = {
    "files": _BY_PATTERN
    | {"paths": ["kb"], "kind": "ticket", "base_url": "https://acme.example/"}
    | {"columns": {"id": "No"}, "date_order": "dmy", "encoding": "cp1252"},
    "sitemap": _BY_ADDRESS | _BY_PATTERN,
    "zendesk": _BY_ADDRESS
    | {"auth": "oauth", "env_prefix": "ACME", "locales": ["de"], "tickets": False}
    | {"tickets_since": "2026-01-01", "tickets_per_run": 10},
}


def broken_promises(released, current):
    """The released facts that no longer hold, and new demands on what was released."""

    def is_demand(line):
        return line.partition(": ")[2].startswith("needs ")

    subjects = {line.partition(": ")[0] for line in released}
    lost = {f"lost  {line}" for line in set(released) - set(current) if not is_demand(line)}
    new = (line for line in set(current) - set(released) if is_demand(line))
    return sorted(lost | {f"new   {line}" for line in new if line.partition(": ")[0] in subjects})


def python_names():
    for name in ("caselore", "caselore.extend", "caselore.llama_index"):
        module = import_module(name)
        for public in module.__all__:
            yield from _class_facts(f"python {name}.{public}", getattr(module, public))
    yield from _class_facts("python Caselore.memory", type(Caselore().memory), built=False)


def _class_facts(subject, kind, *, built=True):
    yield f"{subject}: exists"
    if not inspect.isclass(kind):
        return
    ours = [base for base in kind.__mro__ if base.__module__.startswith("caselore")]
    if issubclass(kind, CaseloreError):
        yield f"{subject}: is a CaseloreError with code {kind.code}, exit code {kind.exit_code}"
    if built and any("__init__" in vars(base) for base in ours):
        yield from signature_facts(f"{subject}()", kind.__init__)
    for name in {name for base in ours for name in vars(base)}:
        if not name.startswith(("_", "test_")):
            yield f"{subject}: has {name}"
            if callable(member := getattr(kind, name)):
                yield from signature_facts(f"{subject}.{name}()", member)
            if typing.Protocol in kind.__bases__:  # a team's own class would lack a new method
                yield f"{subject}: needs {name}"


def signature_facts(subject, function):
    yield f"{subject}: exists"
    for place, given in enumerate(inspect.signature(function).parameters.values()):
        if given.kind in (given.VAR_POSITIONAL, given.VAR_KEYWORD):
            yield f"{subject}: takes any {given.kind.description} arguments"
            continue
        yield f"{subject}: takes {given.name}"
        if given.kind != given.KEYWORD_ONLY:
            yield f"{subject}: takes {given.name} in place {place}"
        if given.default is given.empty:
            yield f"{subject}: needs {given.name}"
        elif isinstance(given.default, str | int | float | tuple | None):
            yield f"{subject}: {given.name} defaults to {given.default!r}"


def commands(command=None, subject="caselore"):
    command = command or typer.main.get_command(app)
    yield f"{subject}: exists"
    arguments = [given for given in command.params if given.param_type_name == "argument"]
    for given in command.params:
        is_argument = given in arguments
        for name in [f"argument {arguments.index(given) + 1}"] if is_argument else given.opts:
            yield f"{subject}: takes {name}"
            yield f"{subject}: {name} defaults to {given.default!r}"
            if given.required:
                yield f"{subject}: needs {name}"
            if given.multiple or given.nargs == -1:
                yield f"{subject}: {name} repeats"
            if not is_argument:
                yield f"{subject}: {name} {'is a switch' if given.is_flag else 'has a value'}"
        yield from (f"{subject}: takes {name}" for name in given.secondary_opts)
    for name, below in getattr(command, "commands", {}).items():
        yield from commands(below, f"{subject} {name}")


def settings(folder):
    schema = Settings.model_json_schema()
    del schema["properties"]["sources"]
    yield from _schema_facts("settings", schema, schema)
    for kind, keys in SOURCES.items():
        least = {key: keys[key] for key in keys.keys() & {"url", "paths"}}
        whole = keys | {"audience": "public", "tags": ["eu"]}
        for label, given in (("defaults to", least), ("can be", whole)):
            overrides = {"sources": {"one": given | {"type": kind}}}
            load_settings(folder / "none.toml", overrides)
            (source,) = Caselore(folder, settings=overrides).sources()
            for key in (*whole, "secrets"):
                yield f"settings sources.{kind}.{key}: {label} {json.dumps(source[key])}"


def _schema_facts(subject, schema, root):
    """What a JSON schema accepts."""
    if reference := schema.get("$ref"):
        target = root
        for part in reference.split("/")[1:]:
            target = target[part]
        schema = target
    if "default" in schema:
        yield f"{subject}: defaults to {json.dumps(schema['default'])}"
    for option in schema.get("anyOf", ()):
        yield from _schema_facts(subject, option, root)
    if "type" in schema:
        yield f"{subject}: can be {schema['type']}"
    yield from (f"{subject}: can be {choice!r}" for choice in schema.get("enum", ()))
    yield from (f"{subject}: needs {name} {schema[name]}" for name in _LIMITS if name in schema)
    yield from (f"{subject}: needs {name}" for name in schema.get("required", ()))
    for name, inner in schema.get("properties", {}).items():
        yield from _schema_facts(f"{subject} {name}", inner, root)
    for inner in (schema.get("items"), schema.get("additionalProperties")):
        if isinstance(inner, dict):
            yield from _schema_facts(f"{subject}[]", inner, root)


def routes(client):
    root = client.get("/openapi.json").json()
    for path, operations in root["paths"].items():
        for method, operation in operations.items():
            subject = f"{method.upper()} {path}"
            yield f"{subject}: exists"
            for given in operation.get("parameters", ()):
                yield from _schema_facts(f"{subject} {given['name']}", given["schema"], root)
                if given["required"]:
                    yield f"{subject}: needs {given['name']}"
            for body in operation.get("requestBody", {}).get("content", {}).values():
                yield from _schema_facts(f"{subject} body", body["schema"], root)


def _fields(subject, value):
    """The path and type of everything in a JSON value. A null says only that the field is there."""
    yield f"{subject}: is given"
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _fields(f"{subject}.{name}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _fields(f"{subject}[]", inner)
    if value is not None:
        yield f"{subject}: is {'number' if type(value) in (int, float) else type(value).__name__}"


def _repeat_a_fact(lore):
    for conversation in ("first", "second", "third"):
        lore.memory.add("acme", FACT, kind="episodic", conversation=conversation)


def command_results(home, folder):
    """Runs each command that prints JSON, on a copy of the demo's home."""
    lore = Caselore(home)
    _repeat_a_fact(lore)
    questions = folder / "questions.jsonl"
    questions.write_text("".join((DEMO / "questions.jsonl").read_text().splitlines(True)[::6]))
    batch = write_lines(folder / "batch.jsonl", [{"_id": "1", "text": QUESTION}])
    memories = write_lines(folder / "memories.jsonl", [{"text": "They close on Sundays."}])
    (notes := folder / "notes").mkdir()
    (notes / "ink.md").write_text("# Ink\n\nInk dries in a minute.")
    (notes / "empty.md").write_text("")
    (notes / "logo.exe").write_bytes(b"\0\1")
    for line in (
        ["search", QUESTION],
        ["search", "--batch", batch],
        ["ask", QUESTION, "--conversation", "case", "--user", "dana", "--namespace", "acme"],
        ["ask", OFF_TOPIC],
        ["ask", INTERNAL],
        ["export"],
        ["labels"],
        ["eval", questions, "--no-rerank"],
        ["tune", questions, "--no-rerank"],
        ["gaps"],
        ["keys", "create", "dana"],
        ["keys", "list"],
        ["keys", "revoke", "dana"],
        ["memory", "add", "acme", "Their buyer prefers phone calls."],
        ["memory", "search", "acme", "Which laptops?"],
        *(["memory", name, "acme"] for name in ("list", "count", "export", "distill")),
        ["memory", "import", "acme", memories],
        ["memory", "namespaces"],
        ["memory", "conversations", "--user", "dana"],
        ["memory", "end", "case", "--user", "dana"],
        ["memory", "prune", "acme", "--keep", "1"],
        ["memory", "delete", "acme", "--yes"],
        ["sources", "add", "notes", notes],
        ["sources", "list"],
        ["ingest", "--name", "notes"],
        ["status"],
        ["rollback"],
        ["rollback", "--resume"],
        ["forget", ARTICLE, "--yes"],
        ["forget", "--list"],
        ["forget", "--lift", ARTICLE],
        ["backup", folder / "backup.zip"],
        ["restore", folder / "backup.zip", "--yes"],
        ["sources", "remove", "notes"],
    ):
        done = CliRunner().invoke(
            app, [*map(str, line), "--json", "--home", str(home)], catch_exceptions=False
        )
        words = line[
            : 2 if line[0] in ("keys", "memory", "sources") or "--" in str(line[1:2]) else 1
        ]
        yield f"caselore {' '.join(words)}: exits with {done.exit_code}"
        for printed in done.stdout.splitlines():
            yield from _fields(f"caselore {' '.join(words)} --json ", json.loads(printed))


def python_results(home):
    """The attributes of what the methods return. Their `to_dict` is the commands' JSON."""
    lore = Caselore(home)
    answer = lore.ask(QUESTION)
    for name, result in {
        "ask().sentences[]": answer.sentences[0],
        "ask().notice": lore.ask(OFF_TOPIC).notice,
        "ask().similar_tickets[].ticket": answer.similar_tickets[0].ticket,
        "ingest()": lore.ingest(name="tickets"),
        "forget()": lore.forget(ARTICLE, dry_run=True),
        "labels()": lore.labels(),
    }.items():
        yield from (f"python {name}: has {field.name}" for field in dataclasses.fields(result))


def http_results(client, home):
    """Calls each route, as an admin."""
    _repeat_a_fact(Caselore(home))
    answer = client.post("/v1/ask", json={"question": QUESTION, "conversation": "case"}).json()
    acme = {"namespace": "acme"}
    (proposal,) = client.post("/v1/memory/distill", json=acme).json()["proposals"]
    for method, path, body in (
        *(("GET", path, None) for path in ("/healthz", "/readyz", "/v1/me", "/v1/status")),
        ("POST", "/v1/search", {"query": QUESTION}),
        ("POST", "/v1/search", {"misspelt": QUESTION}),
        ("POST", "/v1/ask", {"question": QUESTION, "reply": True, "conversation": "other"}),
        ("POST", "/v1/ask", {"question": QUESTION}),
        ("POST", "/v1/ask", {"question": OFF_TOPIC}),
        ("POST", "/v1/ask", {"question": INTERNAL}),
        ("POST", "/v1/feedback", {"answer_id": answer["id"], "helpful": True}),
        ("GET", f"/v1/document?doc_id={ARTICLE}", None),
        ("GET", "/v1/document?doc_id=none", None),
        *(("GET", f"/v1/{path}", None) for path in ("reports", "conversations")),
        ("GET", "/v1/conversations/case", None),
        ("POST", "/v1/conversations/case/end", acme),
        ("DELETE", "/v1/conversations/other", None),
        ("GET", "/v1/memory/namespaces", None),
        ("POST", "/v1/memory/add", acme | {"text": "They close on Sundays."}),
        ("POST", "/v1/memory/search", acme | {"query": "Which laptops?"}),
        *(("POST", f"/v1/memory/{name}", acme) for name in ("list", "count", "export", "distill")),
        ("POST", "/v1/memory/accept", acme | {"id": proposal["id"]}),
        ("POST", "/v1/memory/import", acme | {"memories": [{"text": "They pay by card."}]}),
        ("POST", "/v1/memory/prune", acme | {"keep": 1}),
        ("POST", "/v1/memory/delete", acme | {"all_users": True}),
    ):
        response = client.request(method, path, json=body)
        yield from _fields(f"{method} {path} {response.status_code} ", response.json())
    streamed = client.post("/v1/ask", json={"question": QUESTION, "stream": True}).text
    yield from (
        f"POST /v1/ask: sends {line}" for line in streamed.splitlines() if line[:6] == "event:"
    )
    for line in client.get("/metrics").text.splitlines():
        if line.startswith("# TYPE caselore"):
            yield f"GET /metrics: has {line.removeprefix('# TYPE ')}"


def mcp_tools(home):
    acme = {"namespace": "acme"}
    calls = {
        "search": {"query": QUESTION},
        "ask": {"question": QUESTION},
        "read_document": {"doc_id": ARTICLE},
        "memory_add": acme | {"text": FACT},
        "memory_search": acme | {"query": "Which laptops?"},
        **dict.fromkeys(("memory_list", "memory_distill", "memory_export"), acme),
        "memory_namespaces": {},
        "memory_import": acme | {"memories": [{"text": "They pay by card."}]},
        "memory_prune": acme | {"keep": 1},
        "memory_delete": acme | {"ids": ["none"]},
    }

    async def facts():
        found = []
        async with Client(create_server(Caselore(home), user="dana", public_only=False)) as client:
            for tool in (await client.list_tools()).tools:
                found += _schema_facts(f"mcp {tool.name}", tool.input_schema, tool.input_schema)
                found.append(f"mcp {tool.name}: read-only is {tool.annotations.read_only_hint}")
            for name, arguments in calls.items():
                result = await client.call_tool(name, arguments)
                found += _fields(f"mcp {name} result", result.structured_content)
        return found

    return asyncio.run(facts())
