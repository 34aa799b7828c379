"""Each site generator's rules for pages and addresses, and how to tell which one a folder uses."""

from collections.abc import Collection

from caselore.ingest.readers.sites.generators.built import BUILD_SIGNS
from caselore.ingest.readers.sites.generators.docusaurus import Docusaurus
from caselore.ingest.readers.sites.generators.gitbook import GitBook
from caselore.ingest.readers.sites.generators.hugo import Hugo
from caselore.ingest.readers.sites.generators.jekyll import Jekyll
from caselore.ingest.readers.sites.generators.layout import Layout, NoGenerator, OtherGenerator
from caselore.ingest.readers.sites.generators.mkdocs import MkDocs
from caselore.ingest.readers.sites.generators.obsidian import Obsidian
from caselore.ingest.readers.sites.generators.sphinx import Sphinx
from caselore.ingest.readers.sites.generators.vitepress import VitePress

LAYOUTS: dict[str | None, type[Layout]] = {
    layout.generator: layout
    for layout in (
        Layout, NoGenerator, Docusaurus, GitBook, Hugo, Jekyll, MkDocs, Obsidian, Sphinx, VitePress,
    )
} | {"other": OtherGenerator}  # fmt: skip

_OTHERS = (
    "astro.config.mjs astro.config.ts astro.config.js book.toml mint.json .vuepress "
    "quartz.config.ts .eleventy.js eleventy.config.js eleventy.config.mjs next.config.js "
    "next.config.mjs next.config.ts nuxt.config.ts gatsby-config.js retype.yml docfx.json "
    "rspress.config.ts _quarto.yml zensical.toml myst.yml"
)
# A generator, its configuration's names, and the names of which one must stand beside that.
_CONFIGURATIONS = (
    ("docusaurus", " ".join(f"docusaurus.config.{end}" for end in ("js", "ts", "mjs", "cjs")), ""),
    ("mkdocs", "mkdocs.yml mkdocs.yaml zensical.yml", ""),
    ("hugo", "hugo.toml hugo.yaml hugo.yml hugo.json", ""),
    ("jekyll", "_config.yml _config.yaml _config.toml", ""),
    ("vitepress", ".vitepress", ""),
    ("gitbook", ".gitbook.yaml .gitbook book.json", ""),
    ("gitbook", "SUMMARY.md", "README.md"),
    ("sphinx", "conf.py", "index.rst index.md contents.rst _static"),
    ("hugo", "config.toml config.yaml config.yml config", "content"),
    ("other", _OTHERS, ""),
    ("other", "docs.json", "index.mdx introduction.mdx"),
    ("obsidian", ".obsidian publish.css", ""),  # last, since people edit any site in it
)
SIGNS = {  # among pages
    "_index.md": "hugo",
    "_category_.json": "docusaurus",
    ".nav.yml": "mkdocs",
    "index.rst": "sphinx",
}
SITE_FOLDERS = ("docs", "doc", "website", "source", "docs/source", "doc/source")  # in a repository
MARKER_NAMES = frozenset(
    {name for _, names, beside in _CONFIGURATIONS for name in f"{names} {beside}".split()}
    | {*SIGNS, *BUILD_SIGNS, "index.html", "versions.json"}
)


def configurations_among(names: Collection[str]) -> list[tuple[str, str]]:
    """Each generator whose configuration is among a folder's names, with that name."""
    return [
        (generator, name)
        for generator, own, beside in _CONFIGURATIONS
        for name in own.split()
        if name in names and (not beside or any(other in names for other in beside.split()))
    ]
