"""Files, saved models, links and keys."""

import json
import os
import re
import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.playground import Playground
from tests.servers import wait_until

MARKUP = "<img src=x onerror=alert(1)>"
KINDS = [MARKUP, "it's"]
FRUIT = "weight;width, cm;height;kind\n" + "".join(
    f"{100 + row};{row % 5},5;{row % 7 + 10 * (row % 2)};{KINDS[row % 2]}\n" for row in range(40)
)


def noise(rows):
    table = np.random.default_rng(0).normal(size=(rows, 3))
    return "u,v,label\n" + "".join(f"{u:.4f},{v:.4f},{int(w > 0)}\n" for u, v, w in table)


def run(command, **options):
    return json.loads(subprocess.check_output(["sh", "-c", f"{command} -sf"], **options))


def test_a_dropped_file_trains_on_the_chosen_columns(playground, tmp_path):
    page = playground.page
    playground.drop("my fruit's.csv", FRUIT)
    expect(page.get_by_role("combobox", name="Label")).to_have_value("kind")
    page.get_by_label("Horizontal axis").select_option("height")
    playground.button("Train").click()
    expect(playground.notes).to_contain_text("my fruit's.csv")
    expect(playground.points).to_have_count(40)
    expect(playground.figure("Accuracy")).to_have_text("100%")
    expect(page.locator(".axis-name")).to_have_text(["height", "width, cm"])
    expect(page.locator("#brushes button")).to_have_text(KINDS)
    assert playground.rings.count() > 0

    (tmp_path / "my fruit's.csv").write_text(FRUIT)
    assert run(playground.copied_by("Copy as curl"), cwd=tmp_path)["training"]["n_points"] == 40
    playground.check("Linear")
    assert run(playground.copied_by("Copy as curl"))["classes"] == KINDS


def test_what_a_file_leaves_unclear_can_be_stated(playground, tmp_path):
    page, file = playground.page, tmp_path / "excel.csv"
    rows = "".join(f"{day};0{day}/02/1970;{'ab'[day > 2]}\n" for day in range(1, 5))
    file.write_bytes(f"Größe;Tag;label\n{rows}".encode("windows-1252"))
    page.set_input_files("#file", file)
    page.get_by_label("Encoding").select_option("windows-1252")
    playground.button("Train").click()
    expect(page.locator("#upload-problem")).to_contain_text("ambiguous date")
    page.get_by_label("Dates").select_option("Day first")
    playground.button("Train").click()
    expect(page.locator(".axis-name")).to_have_text(["Größe", "Tag"])
    expect(playground.notes).to_contain_text("“Tag” is in days since 1970-01-01.")
    model = run(playground.copied_by("Copy as curl"), cwd=tmp_path)
    assert model["input"]["columns"][1]["fill"] == 32.5


def test_a_large_file_shows_a_sample_and_can_be_trained_again(playground, tmp_path):
    (tmp_path / "large.csv").write_text(noise(3000))
    playground.check("Linear")
    with playground.page.expect_file_chooser() as chooser:
        playground.button("Open a CSV or drop one here").click()
    chooser.value.set_files(tmp_path / "large.csv")
    playground.button("Train").click()
    expect(playground.notes).to_contain_text("of its 3,000 rows")
    playground.check("Perceptron")
    expect(playground.notes).to_contain_text("points on show")
    playground.button("Train on the whole file").click()
    expect(playground.notes).to_contain_text(re.compile("of its 3,000 rows.*not converge"))


def test_a_long_fit_shows_progress_and_is_cancelled(playground, client):
    def status():
        return client.get(f"/v1/jobs/{job.value.json()['id']}").json()["status"]

    playground.drop("noise.csv", noise(300_000))
    with playground.page.expect_response(re.compile(r"/v1/models\?")) as job:
        playground.button("Train").click()
    expect(playground.page.locator("#upload-progress")).to_have_text("Training")
    playground.button("Cancel").click()
    expect(playground.toast).to_contain_text("cancelled")
    wait_until(lambda: status() != "running")
    assert status() == "cancelled"


@pytest.mark.parametrize(
    ("text", "message"), [("name,kind\na,x\nb,y\n", "two columns of numbers"), ("", "empty")]
)
def test_an_unusable_file_is_explained(playground, text, message):
    playground.drop("bad.csv", text)
    expect(playground.page.locator("#upload-problem")).to_contain_text(message)
    expect(playground.button("Train")).to_be_disabled()


def test_saving_reopening_and_deleting(playground):
    page, name = playground.page, f"{MARKUP} mine"
    equation, rings = (
        playground.press("Overlapping").equation.inner_text(),
        playground.rings.count(),
    )
    playground.button("Save model").click()
    page.get_by_label("Name").fill(name)
    playground.press("Save")
    expect(playground.toast).to_contain_text(name)

    playground.press("Circles").reopen(name)
    expect(playground.equation).to_have_text(equation)
    expect(playground.rings).to_have_count(rings)

    page.on("dialog", lambda question: question.accept())
    playground.press("Saved").press(f"Delete {name}")
    expect(playground.button(f"Delete {name}")).to_have_count(0)


@pytest.mark.parametrize(
    ("path", "body", "equation"),
    [
        ("models/import", {"weights": [0.2, -0.1], "bias": -0.29}, "y = 2x − 2.9"),
        ("models", {"points": [[0], [4]], "labels": [True, False]}, "x = 2"),
        ("models", {"points": [[0, 0, 0], [4, 0, 4]], "labels": [1, 2]}, "x = 2"),
    ],
)
def test_models_made_through_the_api_open_too(visit, server, path, body, equation):
    model = server.client.post(f"/v1/{path}", json=body).json()
    playground = Playground(visit(f"{server.url}/#model={model['id']}")).settled()
    expect(playground.equation).to_have_text(equation)
    expect(playground.points).to_have_count(len(body.get("points", [])))


def test_the_copied_command_trains_the_same_model(playground):
    margin = float(playground.figure("Margin").inner_text())
    assert run(playground.copied_by("Copy as curl"))["margin"] == pytest.approx(margin, rel=0.01)


def test_a_link_brings_the_scene_back(playground, visit):
    playground.draw(A=[(0.05, 0.4), (0.3, 0.6)], B=[(0.95, 0.3)])
    link = playground.copied_by("Share link")
    again = Playground(visit(link, viewport={"width": 390, "height": 800})).settled()
    expect(again.equation).to_have_text(playground.equation.inner_text())
    expect(again.page.get_by_label("Hard margin")).to_be_checked()
    for point in again.points.all():
        expect(point).to_be_in_viewport()

    damaged = Playground(visit(link[:-9])).settled()
    expect(damaged.toast).to_contain_text("damaged")
    expect(damaged.button("Moons")).to_have_attribute("aria-pressed", "true")


def test_it_asks_for_a_key_and_keeps_it_out_of_what_is_copied(visit, start_server):
    key = "a-long-key-for-the-playground"
    playground = Playground(visit(start_server(api_keys=key).url))
    field = playground.page.get_by_label("API key", exact=True)
    field.fill("wrong")
    field.press("Enter")
    expect(playground.page.get_by_text("refused that key")).to_be_visible()
    field.fill(key)
    field.press("Enter")
    expect(playground.figure("Accuracy")).to_contain_text("%")

    command = playground.copied_by("Copy as curl")
    assert key not in command
    assert "id" in run(command, env=os.environ | {"SEPARATRIX_API_KEY": key})
