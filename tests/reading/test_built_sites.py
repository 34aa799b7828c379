"""Addresses and public pages: against real generators' builds, and taken from a build."""

import json
import re
from urllib.parse import unquote

import pytest

from support.built_sites import ADDRESSES_FILE, ORIGIN, SITES
from support.homes import run, run_json, write_files
from support.sites import BASE

RECORDED = json.loads(ADDRESSES_FILE.read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", SITES)
def test_public_pages_and_addresses_are_those_of_the_real_build(site, name):
    folder = site(SITES[name], base_url=ORIGIN)
    # Jekyll writes the page /a as a.html, and its servers take either.
    spelled = (lambda url: unquote(url).removesuffix(".html")) if "jekyll" in name else unquote
    documents = {page: d for page, read in folder.readings.items() for d in read.documents}
    public = {page: spelled(d.url) for page, d in documents.items() if d.audience != "internal"}
    assert public == {page: spelled(url) for page, url in RECORDED[name].items() if url}


MKDOCS = {
    "mkdocs.yml": "site_name: H\nplugins: [blog]",
    "docs/pay.md": "# Pay\n\nSee the [news](blog/posts/a.md) and [plans](soon.md).",
    "docs/blog/posts/a.md": "# New prices\n\nEverything costs more.",
    "docs/soon.md": "# Soon\n\nA secret launch.",
}
BUILT = {
    "index.html": "<h1>Help</h1>",
    "pay/index.html": '<h1>Pay</h1>See the <a href="../2024/new-prices/">news</a>.',
    "2024/new-prices/index.html": "<h1>New prices</h1>Everything costs more.",
}
AS_BUILT = {
    "docs/pay.md": "/pay/",
    "docs/blog/posts/a.md": "/2024/new-prices/",
    "docs/soon.md": "none internal",
}


def sitemap(*paths):
    return f"<urlset>{''.join(f'<url><loc>{BASE}{path}</loc></url>' for path in paths)}</urlset>"


SITEMAP = sitemap("/", "/pay/", "/2024/new-prices/")


def test_a_key_that_is_not_followed_is_named(site):
    assert "`plugins.blog`, which is not followed" in site(MKDOCS).warnings("docs/pay.md")[0]


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({f"site/{name}": page for name, page in BUILT.items()}, None),
        ({"sitemap.xml": SITEMAP}, None),
        ({f"../out/{name}": page for name, page in BUILT.items()}, "out"),
        ({"../map.xml": SITEMAP}, "map.xml"),
    ],
)
def test_a_build_or_sitemap_gives_the_addresses_and_what_is_public(site, tmp_path, files, named):
    folder = site(MKDOCS | files, built_site=named and str(tmp_path / named))
    assert folder.addresses() == AS_BUILT
    assert folder.links("docs/pay.md") == ["/2024/new-prices/"]
    assert folder.warnings("docs/pay.md") == []
    assert "missing from the built site" in folder.warnings("docs/soon.md")[0]


def test_a_page_follows_the_next_build(site):
    folder = site(MKDOCS | {"sitemap.xml": SITEMAP})
    assert folder.sync() == set()
    write_files(folder.root, {"sitemap.xml": sitemap("/soon/", "/2024/new-prices/")})
    folder.sync()
    assert folder.addresses() == AS_BUILT | {
        "docs/pay.md": "none internal",
        "docs/soon.md": "/soon/",
    }


def test_a_built_site_is_read_at_its_own_addresses(site):
    more = {
        "sitemap.xml": SITEMAP,
        "404.html": "<h1>Not found</h1>Sorry.",
        "_sources/pay.md.txt": "% Ask Greta",
        "old/index.html": '<meta http-equiv="refresh" content="0; url=../pay/">',
        "left/index.html": "<h1>Left over</h1>From an earlier build.",
    }
    folder = site(BUILT | more, base_url=ORIGIN)
    assert folder.addresses() == {
        "index.html": "/",
        "pay/index.html": "/pay/",
        "2024/new-prices/index.html": "/2024/new-prices/",
        "left/index.html": "/left/ internal",
    }
    assert folder.links("pay/index.html") == ["/2024/new-prices/"]


@pytest.mark.parametrize(
    "tabs",
    [
        '<label class="sd-tab-label">npm</label><div class="sd-tab-content"><pre>a</pre></div>',
        '<div class="vp-code-group"><div class="tabs"><label>npm</label></div><div class="blocks">'
        '<div><span class="lang">sh</span><pre>a</pre></div></div></div>',
    ],
)
def test_a_built_tab_keeps_its_label(read_one, tabs):
    assert read_one("a.html", f"<h1>A</h1>{tabs}").text == "npm:\n\na"


def test_a_space_in_a_span_of_its_own_is_kept(read_one):
    words = '<span class="k">import</span><span class="w"> </span>kite'
    assert (
        read_one("a.html", f"<p>{words}</p><pre>{words}</pre>").text == "import kite\n\nimport kite"
    )


def test_a_named_build_that_is_missing_publishes_nothing(tmp_path):
    folder = write_files(tmp_path / "kb", MKDOCS)
    result = run("ingest", folder, "--audience", "public", "--built-site", tmp_path / "out", code=3)
    assert "Build the site" in result.output


INVENTED = {
    "Export invoices": "Open Reports and choose @ui[Export invoices] to export your invoices.",
    "Change the logo": "To change the logo, open ((settings/brand)) and upload the new logo.",
    "Close the account": "To close the account, write to ⟦var:desk⟧ and confirm the closing.",
    "Add a colleague": "§§warn Seats cost extra§§\n\nTo add a colleague, open People.",
}


def test_an_invented_dialect_is_reported_and_reaches_no_draft(tmp_path):
    pages = {f"{title}.md": f"# {title}\n\n{text}" for title, text in INVENTED.items()}
    pages["card.md"] = "# Replace a card\n\nTo replace a card, open Billing. <# Keep quiet #>"
    run("ingest", write_files(tmp_path / "kb", pages), "--audience", "public")
    strays = [loss for loss in run_json("losses")["losses"] if "not understood" in loss["cause"]]
    assert [loss["files"] for loss in strays] == [len(INVENTED)]
    drafts = {
        title: run_json("ask", "--reply", f"How do I {title.lower()}?")["answer"]
        for title in (*INVENTED, "Replace a card")
    }
    assert "open Billing" in drafts["Replace a card"]
    assert not re.search(r"@ui|\(\(|⟦|§|#|quiet", str(drafts))
