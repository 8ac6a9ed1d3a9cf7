"""From a model to its use: typed rows, scored files, aliases and downloads."""

import csv

import pytest
from playwright.sync_api import expect

from tests.browser.files import flowers, messages
from tests.browser.playground import run


def region_of_the_typed_row(page):
    return page.evaluate(
        """() => {
            const { cx, cy } = document.querySelector("#probe circle");
            const place = new DOMPoint(cx.baseVal.value, cy.baseVal.value);
            const regions = [...document.querySelectorAll("#regions .region")];
            return regions.find(one => one.isPointInFill(place)).parentNode.classList[0];
        }"""
    )


def test_a_typed_row_gets_its_label_probability_explanation_and_place(playground):
    page = playground.train("flowers.csv", flowers()).page
    page.get_by_role("spinbutton", name="petal").fill("20")
    page.get_by_role("spinbutton", name="sepal").fill("0")
    expect(page.locator("#answer")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#label")).to_have_text("iris")
    expect(page.locator("#why li").first).to_contain_text("petal: 20+")

    reply = run(playground.copied_by("Copy predict request"))
    assert reply["labels"] == ["iris"]
    shown = page.locator("#chances li > :last-child").first.inner_text()
    assert float(shown[:-1]) == pytest.approx(100 * max(reply["probabilities"][0]), abs=0.11)
    assert region_of_the_typed_row(playground.settled().page) == "class-0"


def test_a_typed_text_is_explained_by_its_words(playground):
    page = playground.train("messages.csv", messages()).page
    page.get_by_role("textbox", name="text", exact=True).fill("my wallet was stolen")
    expect(page.locator("#label")).to_have_text("card")
    expect(page.locator("#why")).to_contain_text("stolen")
    assert region_of_the_typed_row(playground.settled().page) == "class-0"


def test_a_file_is_scored_into_a_table(playground):
    page = playground.train("flowers.csv", flowers(), kind="RBF SVM").page
    rows = b"sepal,petal,leaf,stem,tag\n6,0,0,0,one\n0,0,0,0,two\n"
    with page.expect_download() as download:
        page.set_input_files("#rows-file", {"name": "new.csv", "mimeType": "", "buffer": rows})
    assert download.value.suggested_filename == "new-predictions.csv"
    table = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [(row["tag"], row["label"]) for row in table] == [("one", "lily"), ("two", "rose")]

    page.set_input_files("#rows-file", {"name": "x.csv", "mimeType": "", "buffer": b"stem\n1\n"})
    expect(page.locator("#trial-problem")).to_contain_text("petal")

    western = {"name": "w.csv", "mimeType": "", "buffer": rows + "0,,0,0,é\n".encode("cp1252")}
    page.set_input_files("#rows-file", western)
    playground.field("Encoding").select_option("windows-1252")
    with page.expect_download():
        page.set_input_files("#rows-file", western)
    expect(page.locator("#scoring")).to_contain_text("Filled in 1 missing cell")


def test_an_alias_is_given_called_and_moved_only_by_consent(playground, client):
    page = playground.page

    def give_alias():
        page.get_by_role("textbox", name="Alias").fill("my-moons")
        playground.button("Set alias").click()

    first = playground.save("first").model_id()
    give_alias()
    expect(page.locator("#request")).to_have_text("POST /v1/models/my-moons/predict")
    command = playground.copied_by("Copy predict request")
    assert run(command)["model_id"] == first

    second = playground.check("Linear").save("second").model_id()
    page.once("dialog", lambda question: question.dismiss())
    with page.expect_event("dialog"):
        give_alias()
    assert client.get("/v1/aliases/my-moons").json()["model_id"] == first
    page.once("dialog", lambda question: question.accept())
    give_alias()
    expect(page.locator("#aliases")).to_contain_text("my-moons")
    assert run(command)["model_id"] == second

    page.on("dialog", lambda question: question.accept())
    playground.press("Remove the alias my-moons")
    expect(page.locator("#request")).to_contain_text(second)
    assert client.get("/v1/aliases/my-moons").status_code == 404


def test_a_downloaded_model_opens_again(playground):
    first = playground.train("flowers.csv", flowers()).model_id()
    with playground.page.expect_download() as download:
        playground.button("Download model").click()
    playground.press("XOR").page.set_input_files("#file", download.value.path())
    assert playground.showing("flowers.csv").model_id() != first
    expect(playground.points).to_have_count(90)
