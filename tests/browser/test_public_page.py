"""The page in docs/aliases-and-tokens.md, served from another origin to a server with a key."""

import re
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.site import serving
from tests.calls import train

GUIDE = Path(__file__).parents[2] / "docs/aliases-and-tokens.md"


def test_the_page_follows_its_alias_until_its_token_is_revoked(visit, start_server, tmp_path):
    server = start_server(api_keys="secret")
    client = server.client
    client.headers["Authorization"] = "Bearer secret"

    def retrain(smooth):
        rows = [(150, "smooth", smooth), (170, "smooth", smooth), *[(130, "rough", "orange")] * 2]
        records = [dict(zip(("grams", "skin", "fruit"), row, strict=True)) for row in rows]
        train(client, {"records": records}, label_column="fruit", alias="fruit")

    def expect_answer(text):
        page.get_by_role("button").click()
        expect(page.locator("output")).to_contain_text(text)

    retrain("apple")
    token = client.post("/v1/tokens", json={"model": "fruit"}).json()
    [html] = re.findall(r"```html\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    html = html.replace("http://127.0.0.1:8000", server.url).replace("YOUR_TOKEN", token["token"])
    with serving(html, tmp_path / "site") as url:
        page = visit(url)
    expect_answer("apple")
    retrain("<b>pear</b>")
    expect_answer("<b>pear</b>")
    client.post("/v1/aliases/fruit/rollback")
    expect_answer("apple")
    client.delete(f"/v1/tokens/{token['id']}")
    expect_answer("revoked")
