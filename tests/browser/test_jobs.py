"""A long fit stays in sight, and can be cancelled, whatever happens to the page or the server."""

import re

from playwright.sync_api import expect

from tests.browser.files import flowers, noise
from tests.browser.playground import Playground

TRAINING = re.compile(r"/v1/models\?.*kernel")


def start_a_long_fit(playground):
    playground.drop("noise.csv", noise(200_000))
    playground.field("Model").select_option("RBF SVM")
    with playground.page.expect_response(TRAINING) as reply:
        playground.button("Train").click()
    expect(playground.job).to_contain_text("Training noise.csv")
    return f"/v1/jobs/{reply.value.json()['id']}"


def test_a_fit_is_followed_through_a_reload_and_from_another_tab(playground, server, visit):
    job = start_a_long_fit(playground)
    playground.page.reload()
    expect(playground.job).to_contain_text("Training noise.csv")

    other = Playground(visit(server.url)).settled()
    other.button("Saved").click()
    other.page.locator("#library .open", has_text="Still training").first.click()
    other.button("Cancel").click()
    expect(other.toast).to_contain_text("cancelled")
    expect(playground.job).to_be_hidden()
    assert server.client.get(job).json()["status"] == "cancelled"


def test_cancel_reaches_a_server_that_was_restarting(visit, start_server):
    server = start_server()
    playground = Playground(visit(server.url)).settled()
    job = start_a_long_fit(playground)
    server.stop()
    expect(playground.job).to_contain_text("can't be reached")
    playground.button("Cancel").click()
    expect(playground.job).to_contain_text("Cancelling")
    server.launch().wait()
    expect(playground.job).to_be_hidden()
    assert server.client.get(job).json()["status"] == "cancelled"


def test_a_lost_reply_starts_no_second_fit(playground, client):
    playground.page.evaluate(
        """() => {
            const real = fetch;
            window.fetch = async (url, options) => {
                const reply = await real(url, options);
                if (!options.headers.Prefer) return reply;
                window.fetch = real;
                throw new TypeError("the connection dropped");
            };
        }"""
    )
    playground.train("sent twice.csv", flowers())
    assert len(client.get("/v1/models", params={"name": "sent twice.csv"}).json()["items"]) == 1


def test_a_bar_that_has_stopped_moving_claims_no_share(playground):
    page, bar = playground.page, playground.page.get_by_role("progressbar")
    playground.stop_the_clock()
    stuck = {"id": "stuck", "status": "running", "progress": 0.99, "model_id": None, "error": None}
    page.route(TRAINING, lambda route: route.fulfill(status=202, json=stuck))
    page.route("**/v1/jobs/stuck", lambda route: route.fulfill(json=stuck))
    playground.drop("flowers.csv", flowers())
    playground.button("Train").click()
    expect(bar).to_have_attribute("value", "0.99")
    page.clock.fast_forward(65_000)
    expect(playground.job).to_contain_text("1:05")
    expect(bar).not_to_have_attribute("value", "0.99")
