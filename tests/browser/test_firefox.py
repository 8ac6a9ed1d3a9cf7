"""One short run through the playground in a second browser."""

from tests.browser.files import flowers
from tests.browser.firefox import firefox


def test_from_drawing_to_a_model_in_use(server, tmp_path):
    file = tmp_path / "flowers.csv"
    file.write_text(flowers())
    with firefox(tmp_path / "profile") as page:
        page.send("Navigate", url=server.url)
        page.wait_for("#figures", "of 110")
        page.drag((420, 160), (420, 160))
        page.wait_for("#figures", "of 111")
        page.send("Refresh")
        page.wait_for("#figures", "of 111")

        page.type("#file", file)
        page.click("option", "Linear SVM")
        page.click("#upload-train")
        page.wait_for("#notes", "100% of the points")
        assert (page.count("#points .mark"), page.count("#regions .region")) == (90, 3)
        assert page.count("#matrix td") == 9

        petal = "#row label:nth-child(3) input"
        page.send("ElementClear", id=page.wait_for(petal))
        page.type(petal, 20)
        page.wait_for("#why", "petal: 20")
        page.wait_for("#label", "iris")
        assert page.count("#probe .mark") == 1

        file.write_text(flowers(120))  # Firefox, unlike Chromium, reads a file that has changed
        page.click("#train-file")
        page.wait_for("#validation", "120 rows")
