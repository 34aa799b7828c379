"""Noticing knowledge that is not in English, which the default encoder does not read."""

import logging

from caselore.core.documents import Document
from caselore.core.home import Home
from caselore.core.settings import Settings
from caselore.core.settings.editing import edit_settings
from caselore.core.settings.retrieval import EmbeddingSettings
from caselore.core.text.language import ENGLISH, language_of
from caselore.ingest.build import SnapshotBuilder
from caselore.ingest.chunk import recipe_for
from caselore.retrieval.schema import Recipe

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_SAMPLE = """
    SELECT document FROM next_records
    WHERE doc_id IN (SELECT doc_id FROM chosen ORDER BY hash(doc_id) LIMIT 30)
"""
_LEAST_WORDS = 200  # less is too little to choose an encoder by

_log = logging.getLogger(__name__)


def recipe_for_language(
    home: Home, settings: Settings, builder: SnapshotBuilder, recipe: Recipe
) -> Recipe:
    """The recipe to embed with. A new home takes a multilingual encoder; an old one is told to."""
    embedding = settings.embedding
    if embedding.endpoint or embedding.model != EmbeddingSettings().model:
        return recipe
    texts = [Document.from_json(stored).text for (stored,) in builder.rows(_SAMPLE)]
    language = language_of(texts)
    if language in (ENGLISH, None):
        return recipe
    finding = f"The knowledge is mostly not in English (its language code is {language})."
    is_enough = sum(max(len(text.split()), len(text) // 10) for text in texts) >= _LEAST_WORDS
    if builder.base is not None or "model" in embedding.model_fields_set or not is_enough:
        command = f"caselore ingest --model {MULTILINGUAL}"
        _log.warning("%s Switch to a multilingual encoder with: %s", finding, command)
        return recipe
    _log.warning("%s This home will use the multilingual encoder %s.", finding, MULTILINGUAL)
    chosen = embedding.model_copy(update={"model": MULTILINGUAL})
    multilingual = recipe_for(settings.model_copy(update={"embedding": chosen}))
    edit_settings(home, {("embedding", "model"): MULTILINGUAL})
    return multilingual
