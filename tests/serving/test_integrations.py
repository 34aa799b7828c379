"""MCP through the SDK's own client, and the retriever inside LlamaIndex."""

import asyncio
import os

import pytest
from llama_index.core.llms import MockLLM
from llama_index.core.query_engine import RetrieverQueryEngine
from mcp import Client, StdioServerParameters

from caselore.llama_index import CaseloreRetriever

from support.homes import COMMAND
from support.serving import REFUNDS_NOTE, SIGN_IN, SIGN_IN_ARTICLE

pytestmark = pytest.mark.slow


def with_mcp(home, flags, talk):
    async def session():
        arguments = ["mcp", "--home", str(home), *flags]
        command = StdioServerParameters(command=COMMAND, args=arguments, env=dict(os.environ))
        async with Client(command) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            await talk({tool.name for tool in (await client.list_tools()).tools}, call)

    asyncio.run(session())


def test_assistant_searches_asks_reads_and_remembers_as_one_user(lore):
    elis = lore.memory.add("acme", "Their dog is called Biscuit.", user="eli")

    async def talk(tools, call):
        assert {"search", "ask", "read_document", "memory_search"} < tools
        found = await call("search", query=SIGN_IN, k=2, filter={"kind": "article"})
        assert [hit["doc_id"] for hit in found["hits"]][:1] == [SIGN_IN_ARTICLE]
        answer = await call("ask", question=SIGN_IN, conversation="c")
        assert answer["answered"] and answer["sources"][0]["doc_id"] == SIGN_IN_ARTICLE
        read = await call("read_document", doc_id=SIGN_IN_ARTICLE, offset=2, limit=1)
        assert [passage["section"] for passage in read["passages"]] == ["Fix"]
        assert "query is empty" in await call("search", query=" ")

        added = await call("memory_add", namespace="acme", text="They run on Chromebooks.")
        recalled = await call("memory_search", namespace="acme", query="laptops or dog")
        assert [hit["id"] for hit in recalled["hits"]] == [added["id"]]
        assert (await call("memory_list", namespace="acme"))["total"] == 1
        assert await call("memory_namespaces") == {"namespaces": {"acme": 1}}
        assert await call("memory_distill", namespace="acme") == {"proposals": []}
        assert "at least 1" in await call("memory_delete", namespace="acme", ids=[])
        deleted = await call("memory_delete", namespace="acme", ids=[added["id"], elis.id])
        assert deleted == {"deleted": 1}
        await call("memory_import", namespace="acme", memories=[{"text": "Mine."}])
        exported = (await call("memory_export", namespace="acme"))["memories"]
        assert [(memory["text"], memory["user"]) for memory in exported] == [("Mine.", "dana")]
        assert await call("memory_prune", namespace="acme", keep=0) == {"deleted": 1}

    with_mcp(lore.home, ["--user", "dana"], talk)
    assert lore.conversation("c", user="dana").turns[0].text == SIGN_IN
    assert lore.memory.count("acme", user="eli") == 1


def test_public_assistant_has_nothing_internal_and_no_memory(demo_home):
    async def talk(tools, call):
        assert tools == {"search", "ask", "read_document"}
        hits = (await call("search", query="refund", k=100))["hits"]
        assert {(hit["audience"], hit["source"]) for hit in hits} == {("public", None)}
        assert "not_found" in await call("read_document", doc_id=REFUNDS_NOTE)
        assert "no memory" in await call("ask", question=SIGN_IN, namespaces=["acme"])

    with_mcp(demo_home, ["--public"], talk)


def test_retriever_gives_the_hits_as_nodes(lore):
    retriever = CaseloreRetriever(lore.home, k=3, mode="bm25")
    wanted = [
        (h.chunk_id, h.doc_id, h.text, h.score) for h in lore.search(SIGN_IN, k=3, mode="bm25")
    ]
    for nodes in retriever.retrieve(SIGN_IN), asyncio.run(retriever.aretrieve(SIGN_IN)):
        assert [(n.node_id, n.node.ref_doc_id, n.text, n.score) for n in nodes] == wanted


def test_query_engine_prompts_with_titles_but_not_file_paths(lore):
    retriever = CaseloreRetriever(lore, k=2, filter={"kind": "article"})
    echoing = RetrieverQueryEngine.from_args(retriever, llm=MockLLM())
    prompt = str(echoing.query(SIGN_IN))
    assert "title: Sign-in fails after an upgrade" in prompt and ".md" not in prompt


def test_retriever_can_be_limited_to_public_knowledge(lore):
    nodes = CaseloreRetriever(lore, k=50, public_only=True).retrieve("refund")
    assert {node.metadata["audience"] for node in nodes} == {"public"}
