"""Saved models, links and keys."""

import os

import pytest
from playwright.sync_api import expect

from tests.browser.playground import MARKUP, Playground, run

KEY, OTHER_KEY = "a-long-key-for-the-playground", "another-key-for-the-playground"


def test_saving_reopening_and_deleting(playground):
    page, name = playground.page, f"{MARKUP} mine"
    equation, rings = (
        playground.press("Overlapping").equation.inner_text(),
        playground.rings.count(),
    )
    expect(playground.save(name).toast).to_contain_text(name)

    playground.press("Circles").reopen(name)
    expect(playground.equation).to_have_text(equation)
    expect(playground.rings).to_have_count(rings)

    page.mouse.click(*playground.place(0.9, 0.1))
    expect(playground.notes).not_to_contain_text("Saved as")
    expect(playground.points).to_have_count(81)

    page.on("dialog", lambda question: question.accept())
    playground.press("Saved").press(f"Delete {name}")
    expect(playground.button(f"Delete {name}")).to_have_count(0)


@pytest.mark.parametrize(
    ("path", "body", "equation"),
    [
        ("models/import", {"weights": [0.2, -0.1], "bias": -0.29}, "y = 2x − 2.9"),
        ("models", {"points": [[0], [4]], "labels": [True, False]}, "x = 2"),
        ("models", {"points": [[0, 0, 0], [4, 0, 4]], "labels": [1, 2]}, "Linear SVM, C 1"),
    ],
)
def test_models_made_through_the_api_open_too(visit, server, path, body, equation):
    model = server.client.post(f"/v1/{path}", json=body).json()
    playground = Playground(visit(f"{server.url}/#model={model['id']}")).settled()
    expect(playground.equation).to_have_text(equation)
    expect(playground.points).to_have_count(len(body.get("points", [])))


def test_the_copied_command_trains_the_same_model(playground):
    margin = float(playground.figure("Margin").inner_text().split()[0])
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
    expect(damaged.problem).to_contain_text("damaged")
    expect(damaged.points).to_have_count(0)


def give(playground, key):
    field = playground.page.get_by_label("API key", exact=True)
    field.fill(key)
    field.press("Enter")


def test_a_key_is_asked_for_kept_out_of_copies_changed_and_forgotten(visit, start_server):
    server = start_server(api_keys=f"{KEY},{OTHER_KEY}")
    playground = Playground(visit(server.url))
    give(playground, "wrong")
    expect(playground.page.get_by_text("refused that key")).to_be_visible()
    give(playground, KEY)
    expect(playground.figure("Accuracy")).to_contain_text("%")

    command = playground.copied_by("Copy as curl")
    assert KEY not in command
    model = run(command, env=os.environ | {"SEPARATRIX_API_KEY": KEY})

    linked = Playground(visit(f"{server.url}/#model={model['id']}"))
    linked.button("Cancel").click()
    expect(linked.problem).to_contain_text("needs an API key")
    linked.button("Key").click()
    give(linked, OTHER_KEY)
    expect(linked.problem).to_contain_text("belongs to another key")
    linked.button("Key").click()
    give(linked, KEY)
    linked.showing(model["id"]).press("Key").button("Forget the key").click()
    expect(linked.problem).to_contain_text("needs an API key")
    expect(linked.notes).to_be_empty()
    assert KEY not in linked.page.evaluate("JSON.stringify([sessionStorage, localStorage])")
