"""The reference at /docs, the guide's short page, and the playground's policy."""

from playwright.sync_api import expect

from tests.browser.site import serving
from tests.frontend_guide import example

TEAL, ORANGE = [0, 128, 128, 255], [255, 165, 0, 255]


def test_the_reference_works_offline(visit, server):
    page = visit(f"{server.url}/docs")
    page.get_by_text("/v1/preview", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("y = -x + 6")


def test_the_reference_shows_the_training_example_first_and_takes_lists_as_text(visit, server):
    page = visit(f"{server.url}/docs")
    page.locator("#operations-Training-trainModel .opblock-summary-path").click()
    page.get_by_role("button", name="Try it out").click()
    example, parameters = page.locator("textarea").first, page.locator(".parameters-container")
    assert example.bounding_box()["y"] < parameters.bounding_box()["y"]
    assert parameters.bounding_box()["height"] < 300
    expect(parameters.locator("[data-param-name=columns] input")).to_have_attribute("type", "text")
    expect(parameters.locator("input[type=file]")).to_have_count(0)


def test_the_short_page_draws_a_boundary_from_another_origin(visit, server, tmp_path):
    with serving(example("html", server), tmp_path) as url:
        page = visit(url)
    pixel = """([x, y]) =>
        [...document.querySelector("canvas").getContext("2d").getImageData(x, y, 1, 1).data]"""
    page.wait_for_function(f"({pixel})([9, 9])[3]")
    quarters = [(170, 330), (330, 170), (170, 170), (330, 330)]
    assert [page.evaluate(pixel, at) for at in quarters] == [TEAL, TEAL, ORANGE, ORANGE]
    assert max(page.evaluate(pixel, [250, 100])[:3]) < 100


def test_the_playground_runs_no_inline_script(browser, server):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(server.url)
        with page.expect_console_message(lambda note: "Content Security Policy" in note.text):
            page.evaluate(
                """document.body.append(
                    Object.assign(document.createElement("script"), { text: "window.ran = 1" }))"""
            )
        assert page.evaluate("window.ran") is None
