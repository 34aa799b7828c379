"""torch is imported where it is used, or every worker would load it to collect this file."""

import numpy as np
import pytest

from caselore import Caselore, CaseloreError
from caselore.core.settings.retrieval import EmbeddingSettings, SearchSettings
from caselore.models.cross_encoder import load_cross_encoder
from caselore.models.encoder import load_encoder
from caselore.models.onnx_model import OnnxEncoder, OnnxModel

from support.endpoints import Reply, scripted_server
from support.homes import DEMO, write_files

pytestmark = pytest.mark.slow

DEFAULT = EmbeddingSettings().model
TEXTS = ["Where is my invoice?", *(f.read_text() for f in sorted(DEMO.rglob("*/*/*.md"))[:4])]


def reference(name):
    import torch
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(name, device="cpu", model_kwargs={"dtype": torch.float32})


@pytest.mark.parametrize(("runtime", "lowest"), [("float32", 0.99999), ("int8", 0.995)])
def test_onnx_vectors_match_those_of_sentence_transformers(runtime, lowest):
    encoder = load_encoder(EmbeddingSettings(runtime="auto" if runtime == "int8" else runtime))
    texts = [*TEXTS, TEXTS[1] * 9]
    expected = reference(DEFAULT).encode_document(texts, normalize_embeddings=True)

    found = encoder.embed_documents(texts)

    assert isinstance(encoder, OnnxEncoder)
    assert encoder._model.facts["precision"] == runtime
    assert (found * expected).sum(axis=1).min() >= lowest
    OnnxModel._run_one.cache_clear()
    np.testing.assert_array_equal(found[:1], encoder.embed_documents(texts[:1]))


def tiny_model(folder, seed=0, **pooling):
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling, Transformer
    from transformers import AutoTokenizer, BertConfig, BertModel

    torch.manual_seed(seed)
    tokenizer = AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    sizes = {"hidden_size": 16, "intermediate_size": 32, "initializer_range": 0.3}
    BertModel(BertConfig(num_hidden_layers=1, num_attention_heads=2, **sizes)).save_pretrained(
        folder
    )
    tokenizer.save_pretrained(folder)
    modules = [Transformer(str(folder), max_seq_length=64), Pooling(16, **pooling)]
    prompts = {"query": "query: ", "document": "passage: "}
    SentenceTransformer(modules=modules, prompts=prompts, device="cpu").save(str(folder))
    return str(folder)


@pytest.mark.parametrize(
    ("pooling", "runtime"),
    [({"pooling_mode": "max"}, "OnnxEncoder"), ({"include_prompt": False}, "TorchEncoder")],
)
def test_a_folder_keeps_its_pooling_and_prompts_whether_or_not_it_exports(
    tmp_path, monkeypatch, pooling, runtime
):
    monkeypatch.setenv("CASELORE_CACHE", str(tmp_path / "cache"))
    folder = tiny_model(tmp_path / "model", **pooling)
    model, encoder = (
        reference(folder),
        load_encoder(EmbeddingSettings(model=folder, runtime="float32")),
    )

    assert type(encoder).__name__ == runtime
    for ours, theirs in (
        (encoder.embed_queries, model.encode_query),
        (encoder.embed_documents, model.encode_document),
    ):
        np.testing.assert_allclose(ours(TEXTS), theirs(TEXTS, normalize_embeddings=True), atol=1e-4)


def test_a_folder_that_holds_no_model_is_explained(kb, tmp_path, monkeypatch):
    monkeypatch.setenv("CASELORE_CACHE", str(tmp_path / "cache"))
    with pytest.raises(CaseloreError, match=r"could not be loaded .*; check its name"):
        load_encoder(EmbeddingSettings(model=str(kb)))


def test_new_weights_under_an_old_name_are_never_mixed_with_old_vectors(home, kb, tmp_path):
    embedding = {"model": tiny_model(tmp_path / "model"), "runtime": "torch"}
    lore = Caselore(home, settings={"embedding": embedding})
    lore.ingest(write_files(kb, {"a.md": "Refunds take ten days."}))
    tiny_model(tmp_path / "model", seed=1)
    load_encoder(EmbeddingSettings(**embedding), fresh=True)

    with pytest.raises(CaseloreError, match="has changed since the snapshot"):
        lore.search("refund")
    assert lore.ingest().embedded == 1
    assert lore.search("refund")


def test_the_reranker_matches_sentence_transformers():
    import torch
    from sentence_transformers import CrossEncoder

    name, pairs = SearchSettings().reranker, [(TEXTS[0], text) for text in TEXTS]
    expected = CrossEncoder(name).predict(pairs, activation_fn=torch.nn.Identity())

    np.testing.assert_allclose(load_cross_encoder(name).logits(pairs)[:, 0], expected, atol=0.5)


def test_an_endpoint_embeds_survives_a_rate_limit_and_sees_no_address(home, kb, monkeypatch):
    real = load_encoder(EmbeddingSettings())

    def respond(request):
        if len(server.requests) == 1:
            return Reply("slow down", 429, {"Retry-After": "0"})
        vectors = enumerate(real.embed_documents(request.json["input"]).tolist())
        return Reply({"data": [{"index": n, "embedding": v} for n, v in vectors][::-1]})

    monkeypatch.setenv("CASELORE_EMBEDDING_API_KEY", "test-key")
    with scripted_server(respond) as server:
        lore = Caselore(
            home, settings={"embedding": {"endpoint": f"{server.url}/v1", "model": "m"}}
        )
        lore.ingest(
            write_files(kb, {"a.md": "Refunds take ten days.", "b.md": "We ship on Mondays."})
        )
        hits = lore.search("pat@example.com wants money back", mode="vector")

    assert hits[0].doc_id == "kb/a.md"
    assert {(r.path, r.headers["Authorization"]) for r in server.requests} == {
        ("/v1/embeddings", "Bearer test-key")
    }
    assert b"pat@example.com" not in server.requests[-1].body
