"""Keys that an earlier release accepted. Settings that still hold one are read without it."""

import logging
from collections.abc import Mapping
from functools import cache
from typing import Any

# Each key, with what applies in its place. docs/upgrading.md must name it too.
REMOVED_KEYS = {
    "answer.second_look": "With search.rerank on, the reranker always helps to choose the article.",
    "answer.verifier": "A written reply is checked by rules, and by the language model.",
    "llm.local_model": "To run a model on this machine, serve it with Ollama or llama.cpp.",
}
# Releases 0.1 and 0.2 took these in the table of a folder or a sitemap too.
_ZENDESK_KEYS = ("auth", "env_prefix", "locales", "tickets", "tickets_since", "tickets_per_run")

_log = logging.getLogger(__name__)


def without_removed_keys(given: Mapping[str, Any]) -> dict[str, Any]:
    kept = dict(given)
    for name, instead in REMOVED_KEYS.items():
        table, key = name.split(".")
        if isinstance(kept.get(table), Mapping) and key in kept[table]:
            kept[table] = {k: v for k, v in kept[table].items() if k != key}
            _warn_once(name, instead)
    if isinstance(llm := kept.get("llm"), Mapping) and llm.get("model") == "local":
        kept["llm"] = {**llm, "model": "none"}  # so that no endpoint that is also set gets a ticket
        _warn_once('llm.model = "local"', f"Answers are quoted. {REMOVED_KEYS['llm.local_model']}")
    if isinstance(sources := kept.get("sources"), Mapping):
        kept["sources"] = {name: _source(name, table) for name, table in sources.items()}
    return kept


def _source(name: str, table: Any) -> Any:
    if not isinstance(table, Mapping) or table.get("type", "files") not in ("files", "sitemap"):
        return table
    for key in table.keys() & _ZENDESK_KEYS:
        _warn_once(f"sources.{name}.{key}", "It is for helpdesks.")
    return {key: value for key, value in table.items() if key not in _ZENDESK_KEYS}


@cache
def _warn_once(name: str, instead: str) -> None:
    _log.warning("The setting %s is no longer used, so remove it. %s", name, instead)
