"""From a file to a model, and how good it is."""

import gzip
import json
import os
import re

import pytest
from playwright.sync_api import expect

from tests.browser.files import FRUIT, KINDS, corners, flowers, noise
from tests.browser.playground import PHONE, Playground, run


def percent(share):
    return f"{int(share * 1000 + 1e-9) / 10:g}%"


def test_a_file_trains_on_all_its_columns_and_is_judged_on_unseen_rows(playground, client):
    page = playground.page
    playground.drop("flowers.csv", flowers())
    expect(playground.field("Label")).to_have_value("species")
    expect(playground.field("Use of tag")).to_have_value("id_column")
    playground.field("Use of stem").select_option("Leave out")
    page.get_by_role("textbox", name="Name", exact=True).fill("My flowers")
    playground.button("Train").click()
    model = client.get(f"/v1/models/{playground.showing('My flowers').model_id()}").json()

    assert model["feature_names"] == ["leaf", "petal", "sepal"]
    expect(page.locator("#columns")).to_contain_text(re.compile("tagID.*stemLeft out.*leafNumbers"))
    expect(playground.figure("On unseen rows")).to_have_text(
        percent(model["validation"]["accuracy"])
    )
    expect(playground.figure("Baseline")).to_have_text("33.3%")
    counts = [str(count) for row in model["validation"]["confusion_matrix"] for count in row]
    expect(page.locator("#matrix td")).to_have_text(counts)
    expect(page.locator("#search tbody tr")).to_have_count(len(model["search"]["candidates"]))
    expect(page.locator("#search")).to_contain_text("Linear")
    expect(page.locator("#search")).to_contain_text("RBF")


def test_the_picture_is_faithful_and_its_axes_and_classes_can_be_chosen(playground):
    page = playground.page
    playground.train("flowers.csv", flowers())
    expect(playground.notes).to_contain_text("100% of the points lie in their predicted class")
    expect(page.locator("#regions .region")).to_have_count(3)
    assert playground.hidden_points() == 0

    playground.field("Horizontal axis").select_option("stem")
    playground.field("Vertical axis").select_option("leaf")
    expect(page.locator(".axis-name")).to_have_text(["stem", "leaf"])
    expect(playground.notes).to_contain_text(re.compile(r"a slice.* 3\d(\.\d)?% of the points"))

    playground.field("Horizontal axis").select_option("Best view")
    playground.field("First class").select_option("rose")
    playground.field("Second class").select_option("lily")
    expect(playground.settled().points).to_have_count(60)
    expect(page.locator("#regions .region")).to_have_count(2)
    expect(page.locator("#brushes > span")).to_have_text(["rose", "lily"])


def test_odd_names_stay_text_in_the_page_and_in_the_copied_command(playground, tmp_path):
    name = "my fruit's; a,b.csv"
    playground.train(name, FRUIT, label="kind")
    expect(playground.page.locator("#brushes > span")).to_have_text(KINDS)
    expect(playground.page.locator("#matrix tbody th")).to_have_text(KINDS)
    (tmp_path / name).write_text(FRUIT)
    again = run(playground.copied_by("Copy as curl"), cwd=tmp_path)
    assert (again["name"], again["training"]["n_points"]) == (name, 40)
    assert run(playground.copied_by("Copy predict request"))["labels"][0] in KINDS


def test_a_files_model_is_only_ever_trained_on_the_whole_file(playground, client):
    page = playground.page
    first = playground.train("large.csv", noise(3000)).model_id()
    expect(playground.notes).to_contain_text("of its 3,000 rows")
    count = playground.points.count()
    page.mouse.click(*playground.place(0.9, 0.05))
    playground.check("Perceptron")
    expect(playground.staleness).to_have_text("For the earlier settings")
    expect(playground.points).to_have_count(count)
    expect(playground.button("Save model")).to_be_hidden()

    playground.button("Train on the whole file").click()
    expect(playground.notes).to_contain_text("not converge")
    expect(playground.staleness).to_be_empty()
    second = playground.model_id()
    assert client.get(f"/v1/models/{second}").json()["training"]["n_points"] == 3000

    playground.button("Saved").click()
    entries = page.locator("#library .open", has_text="large.csv")
    expect(entries).to_contain_text(["Perceptron", "Linear SVM"])
    expect(entries).to_contain_text([second[:8], first[:8]])


def test_a_small_file_of_two_columns_can_be_drawn_on(playground):
    playground.train("small.csv", noise(30)).press("Draw on it")
    playground.page.mouse.click(*playground.place(0.97, 0.02))
    expect(playground.figure("Support vectors")).to_contain_text("of 31")
    expect(playground.page.locator(".axis-name")).to_have_text(["u", "v"])


def test_what_a_file_leaves_unclear_can_be_stated(playground, tmp_path):
    page, file = playground.page, tmp_path / "excel.csv"
    rows = "".join(f"{day}.5;0{day}/02/1970;{'ab'[day > 4]}\n" for day in range(1, 9))
    file.write_bytes(f"Größe;Tag;label\n{rows}".encode("windows-1252"))
    page.set_input_files("#file", file)
    expect(page.locator("#upload-problem")).to_contain_text("set Encoding.")
    playground.field("Encoding").select_option("windows-1252")
    playground.field("Model").select_option("Linear SVM")
    playground.button("Train").click()
    expect(page.locator("#upload-problem")).to_contain_text("Set Dates to “Day first”")
    playground.field("Dates").select_option("Day first")
    playground.button("Train").click()
    expect(page.locator(".axis-name")).to_have_text(["Größe", "Tag, in days since 1970-01-01"])
    model = run(playground.copied_by("Copy as curl"), cwd=tmp_path)
    assert model["input"]["columns"][1]["fill"] == 34.5


def test_a_file_that_changed_on_disk_is_asked_for_again(playground, tmp_path):
    page, file = playground.page, tmp_path / "typo.csv"
    file.write_text(noise(30) + "oops,1,1\n")
    with page.expect_file_chooser() as chooser:
        playground.button("Open a file or drop one here").click()
    chooser.value.set_files(file)
    playground.field("Model").select_option("Perceptron")
    playground.button("Train").click()
    expect(page.locator("#upload-problem")).to_contain_text("oops")
    expect(playground.button("Train")).to_be_enabled()

    file.write_text(noise(32))
    os.utime(file, (0, file.stat().st_mtime + 60))
    playground.button("Train").click()
    expect(page.locator("#upload-problem")).to_contain_text("has changed")
    with page.expect_file_chooser() as chooser:
        playground.button("Choose the file again").click()
    chooser.value.set_files(file)
    playground.button("Train").click()
    expect(playground.showing("typo.csv").points).to_have_count(32)
    expect(page.get_by_label("Perceptron", exact=True)).to_be_checked()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("flowers.csv.gz", gzip.compress(flowers(30).encode())),
        (
            "lines.svm",
            "".join(f"{n % 2} 1:{n % 2 * 9 + n % 5} 3:{n}\n" for n in range(30)).encode(),
        ),
        (
            "rows.json",
            json.dumps({"points": [[n] for n in range(30)], "labels": [0, 1] * 15}).encode(),
        ),
    ],
    ids=["gzip", "libsvm", "points"],
)
def test_other_formats_open(playground, name, content):
    playground.page.set_input_files("#file", {"name": name, "mimeType": "", "buffer": content})
    playground.field("Model").select_option("Linear SVM")
    playground.button("Train").click()
    expect(playground.showing(name).points).to_have_count(30)


def test_an_unusable_file_is_explained(playground):
    playground.drop("bad.csv", "")
    expect(playground.page.locator("#upload-problem")).to_contain_text("empty")
    expect(playground.button("Train")).to_be_disabled()


@pytest.mark.parametrize(("width", "height"), [(360, 640), (740, 360)])
def test_on_a_phone_the_result_comes_into_view(visit, server, width, height):
    phone = PHONE | {"viewport": {"width": width, "height": height}}
    playground = Playground(visit(server.url, **phone)).settled()
    playground.button("Open a file or drop one here").scroll_into_view_if_needed()
    expect(playground.figure("Accuracy")).not_to_be_in_viewport()
    playground.train("flowers.csv", flowers())
    expect(playground.figure("On unseen rows")).to_be_in_viewport(ratio=1)
    expect(playground.plot).to_be_in_viewport()


def test_a_column_that_would_be_left_out_can_be_kept(playground, client):
    playground.drop("flowers.csv", flowers())
    playground.field("Use of tag").select_option("Left out: identifiers")
    playground.field("Use of stem").select_option("Leave out")
    playground.field("Model").select_option("Linear SVM")
    playground.button("Train").click()
    expect(playground.notes).to_contain_text("press Columns and choose “Use it anyway”")
    first = playground.showing("flowers.csv").model_id()

    playground.press("Columns").field("Use of tag").select_option("Use it anyway")
    playground.button("Train").click()
    expect(playground.page).not_to_have_url(re.compile(first))
    columns = client.get(f"/v1/models/{playground.model_id()}").json()["input"]["columns"]
    assert [column["name"] for column in columns] == ["tag", "leaf", "petal", "sepal"]


def test_classes_that_fit_no_one_picture_are_shown_in_pairs(playground):
    page, legend = playground.page, playground.page.locator("#brushes > span")
    playground.train("corners.csv", corners())
    expect(page.locator("#fidelity")).to_have_text("100% faithful")
    expect(legend).to_have_count(2)

    other = next(at for at in range(3) if f"kind {at}" not in legend.all_inner_texts())
    page.get_by_role("spinbutton", name=f"c{other}", exact=True).fill("6")
    expect(legend.first).to_have_text(f"kind {other}")
    expect(page.locator("#probe text")).to_have_text(f"kind {other}")

    playground.field("First class").select_option("All classes")
    expect(playground.notes).to_contain_text("A pair of classes shows more.")
    playground.button("Enlarge").click()
    expect(page.locator("#large-matrix td")).to_have_count(16 * 16)
