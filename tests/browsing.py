"""Opens a report from disk in a real Chromium."""

import contextlib
import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit

from playwright.sync_api import sync_playwright

WIDTHS = (1280, 390)
_NO_NETWORK = "--host-resolver-rules=MAP * ~NOTFOUND"


@contextlib.contextmanager
def window(width):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[_NO_NETWORK])
        yield browser.new_page(viewport={"width": width, "height": 800})


def read(report):
    """Each page's text, once it has passed at both widths."""
    texts, ids, links, requested = {}, {}, set(), []
    with window(WIDTHS[0]) as page:
        page.on("request", lambda request: requested.append(request.url))
        for file in report.glob("*.html"):
            page.goto(file.as_uri())
            for width in WIDTHS:
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate("document.documentElement.scrollWidth") <= width, file
                edges = _each(page, ".outcome, .choice", "element.getBoundingClientRect().right")
                assert max(edges, default=0) <= width, file
            for pixels, words, is_link in _each(
                page, "img", "[element.naturalWidth, element.alt, !!element.closest('a')]"
            ):
                assert (pixels > 0, len(words.split()) > 6, is_link) == (True, True, True), words
            texts[file.name], ids[file] = page.inner_text("body"), _each(page, "[id]", "element.id")
            links.update(_each(page, "a", "element.href"))
    for link in map(urlsplit, [*links, *requested]):
        target = Path(unquote(link.path))
        assert (link.scheme, target.is_relative_to(report), target.is_file()) == ("file", True, True), link
        assert not link.fragment or unquote(link.fragment) in ids[target], link
    return texts


def _each(page, selector, expression):
    return page.eval_on_selector_all(selector, f"all => all.map(element => {expression})")
