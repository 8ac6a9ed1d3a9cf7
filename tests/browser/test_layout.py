"""The page fits its screen, whatever the font."""

from io import BytesIO

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from playwright.sync_api import expect

from tests.browser.files import flowers
from tests.browser.playground import Playground


def square_font():
    """Every character is a whole em wide, which is twice the average of an ordinary font."""
    font = FontBuilder(1000)
    font.setupGlyphOrder([".notdef", "square"])
    font.setupCharacterMap(dict.fromkeys(range(0x20, 0x2300), "square"))
    font.setupGlyf(dict.fromkeys([".notdef", "square"], TTGlyphPen(None).glyph()))
    font.setupHorizontalMetrics(dict.fromkeys([".notdef", "square"], (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Square", "styleName": "Regular"})
    font.setupOS2()
    font.setupPost()
    font.save(file := BytesIO())
    return list(file.getvalue())


def widen_the_font(page):
    page.evaluate(
        """async bytes => {
            document.fonts.add(await new FontFace("Square", new Uint8Array(bytes)).load());
            const sheet = new CSSStyleSheet();
            sheet.replaceSync("* { font-family: Square !important }");
            document.adoptedStyleSheets = [sheet];
        }""",
        square_font(),
    )
    width = """() => {
        const pen = document.createElement("canvas").getContext("2d");
        pen.font = `10px ${getComputedStyle(document.body).fontFamily}`;
        return pen.measureText("iii").width;
    }"""
    assert page.evaluate(width) == pytest.approx(30, abs=0.1)


def overflowing(page):
    """The page, the cards and the dialogs whose content is wider than they are."""
    return page.locator("html, .card, dialog[open]").evaluate_all(
        """boxes => boxes.filter(box => box.scrollWidth > box.clientWidth)
            .map(box => box.id || box.className || box.tagName)"""
    )


@pytest.mark.parametrize("is_wide", [False, True])
def test_the_longest_legend_fits_a_narrow_phone(visit, server, is_wide):
    page = visit(server.url, viewport={"width": 320, "height": 640}, has_touch=True)
    if is_wide:
        widen_the_font(page)
    playground = Playground(page).settled()
    assert overflowing(page) == []
    playground.check("Perceptron").check("Compare with the SVM")
    assert overflowing(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_a_file_with_long_names_fits_a_narrow_phone_in_a_wide_font(visit, server):
    page = visit(server.url, viewport={"width": 320, "height": 640}, has_touch=True)
    widen_the_font(page)
    playground, long = Playground(page).settled(), "_".join(["long"] * 12)
    playground.drop(f"{long}.csv", flowers().replace("petal", long).replace("rose", f"a_{long}"))
    page.locator("#upload-reading summary").click()
    expect(playground.button("Train")).to_be_enabled()
    assert overflowing(page) == []

    playground.button("Train").click()
    playground.showing(f"{long}.csv").field("Horizontal axis").select_option(long)
    playground.field("First class").select_option(f"a_{long}")
    playground.button("Predict").click()
    expect(page.locator("#answer")).to_be_visible()
    playground.settled().button("Saved").click()
    expect(playground.dialog).to_be_visible()
    assert overflowing(page) == []
