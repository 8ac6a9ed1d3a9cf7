"""Every point is in view, until the user pans or zooms."""

import pytest
from playwright.sync_api import expect

from tests.browser.playground import PHONE, Playground, centre


def touch(page, *steps):
    """Each step is the places of the fingers that are down. They are lifted at the end."""
    fingers = page.context.new_cdp_session(page)
    for count, places in enumerate([*steps, []]):
        kind = "touchEnd" if not places else "touchMove" if count else "touchStart"
        points = [{"x": x, "y": y, "id": at} for at, (x, y) in enumerate(places)]
        fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def test_no_point_leaves_the_view_when_the_plot_changes_shape(playground):
    playground.check("Perceptron").draw(A=[(0.06, 0.5), (0.5, 0.02)], B=[(0.99, 0.9)])
    assert playground.check("SVM").hidden_points() == 0
    for width, height in [(400, 800), (800, 400)]:
        playground.page.set_viewport_size({"width": width, "height": height})
        assert playground.settled().hidden_points() == 0
    expect(playground.points).to_have_count(3)


def test_the_points_of_a_saved_model_are_clear_of_the_edge(visit, server):
    body = {"points": [[1, 1], [2, 2], [4, 4], [5, 5]], "labels": [0, 0, 1, 1]}
    model = server.client.post("/v1/models", json=body).json()
    playground = Playground(visit(f"{server.url}/#model={model['id']}")).settled()
    expect(playground.points).to_have_count(4)
    assert playground.hidden_points() == 0


def test_zooming_and_panning_say_what_they_hide(playground):
    page, first = playground.page, playground.points.first
    home, count = centre(first), playground.points.count()
    playground.drag((0.1, 0.05), (0.2, 0.15))
    moved = playground.place(0.2, 0.15), playground.place(0.1, 0.05)
    assert centre(first) == pytest.approx(
        [at + to - start for at, to, start in zip(home, *moved, strict=True)], abs=1
    )
    assert playground.points.count() == count

    still = centre(first)
    page.mouse.move(*still)
    page.mouse.wheel(0, -100)
    playground.press("Zoom in").press("Zoom out")
    assert centre(first) == pytest.approx(still, abs=1.5)
    expect(page.locator("#out-of-view")).to_contain_text("out of view")

    playground.press("Fit the view to the points")
    assert centre(first) == pytest.approx(home, abs=0.1)
    expect(page.locator("#out-of-view")).to_be_empty()


def test_two_fingers_zoom_and_a_tooltip_goes_with_the_finger(visit, server):
    page = visit(server.url, **PHONE)
    playground = Playground(page).settled()
    count = playground.points.count()
    page.touchscreen.tap(*centre(playground.points.first))
    expect(playground.tooltip).to_contain_text("Class A")
    expect(playground.tooltip).to_be_empty()

    x, y = playground.place(0.5, 0.06)
    touch(page, *([(x - apart, y), (x + apart, y)] for apart in (20, 40, 60)))
    assert playground.settled().hidden_points() > 0
    assert playground.points.count() == count


def test_no_message_covers_the_plot(playground):
    playground.draw(A=[(0.3, 0.04), (0.7, 0.04)], B=[(0.5, 0.04)])
    expect(playground.problem).to_contain_text("No hard margin")
    expect(playground.problem).to_be_in_viewport()
    assert playground.problem.bounding_box()["x"] > playground.place(1, 0)[0]
