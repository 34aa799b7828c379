"""A retriever that lets a LlamaIndex program search a Caselore home."""

import asyncio
import os

from llama_index.core.callbacks import CallbackManager
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import (
    NodeRelationship,
    NodeWithScore,
    QueryBundle,
    RelatedNodeInfo,
    TextNode,
)

from caselore.api import Caselore
from caselore.core.records import Filter, Hit, Mode

__all__ = ["CaseloreRetriever"]

_FOR_MODELS = ("title", "section", "url")


class CaseloreRetriever(BaseRetriever):
    """`Caselore.search` as nodes. A node's metadata holds the hit's other fields.

    `home` is a folder or a `Caselore`. LlamaIndex's own embedding model is never used.
    """

    def __init__(
        self,
        home: Caselore | str | os.PathLike[str] | None = None,
        *,
        k: int = 5,
        mode: Mode | None = None,
        rerank: bool | None = None,
        filter: Filter | None = None,
        public_only: bool = False,
        callback_manager: CallbackManager | None = None,
    ) -> None:
        super().__init__(callback_manager=callback_manager)
        self._lore = home if isinstance(home, Caselore) else Caselore(home)
        self._k, self._mode, self._rerank = k, mode, rerank
        self._filter, self._public_only = filter, public_only

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        hits = self._lore.search(
            query_bundle.query_str,
            k=self._k,
            mode=self._mode,
            rerank=self._rerank,
            filter=self._filter,
            public_only=self._public_only,
        )
        return [NodeWithScore(node=_node(hit), score=hit.score) for hit in hits]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)


def _node(hit: Hit) -> TextNode:
    metadata = {k: v for k, v in hit.to_dict().items() if k not in ("text", "score", "chunk_id")}
    # LlamaIndex prints metadata into its prompts, where file paths and ids do not belong.
    hidden = [key for key, value in metadata.items() if key not in _FOR_MODELS or not value]
    return TextNode(
        id_=hit.chunk_id,
        text=hit.text,
        metadata=metadata,
        excluded_llm_metadata_keys=hidden,
        excluded_embed_metadata_keys=hidden,
        relationships={NodeRelationship.SOURCE: RelatedNodeInfo(node_id=hit.doc_id)},
    )
