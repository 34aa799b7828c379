"""Addresses and public pages: against real generators' builds, and taken from a build."""

import json
from urllib.parse import unquote

import pytest

from support.built_sites import ADDRESSES_FILE, ORIGIN, SITES

RECORDED = json.loads(ADDRESSES_FILE.read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", SITES)
def test_public_pages_and_addresses_are_those_of_the_real_build(site, name):
    folder = site(SITES[name], base_url=ORIGIN)
    # Jekyll writes the page /a as a.html, and its servers take either.
    spelled = (lambda url: unquote(url).removesuffix(".html")) if "jekyll" in name else unquote
    documents = {page: d for page, read in folder.readings.items() for d in read.documents}
    public = {page: spelled(d.url) for page, d in documents.items() if d.audience != "internal"}
    assert public == {page: spelled(url) for page, url in RECORDED[name].items() if url}
