"""Points, settings and what follows from them."""

import re
import time

import pytest
from playwright.sync_api import expect

from tests.browser.playground import PHONE, Playground, centre

LEFT, RIGHT, ABOVE = (0.3, 0.5), (0.8, 0.5), (0.8, 0.2)


def test_every_preset_trains_and_the_first_is_open_on_arrival(playground):
    expect(playground.button("Moons")).to_have_attribute("aria-pressed", "true")
    for name in ["Moons", "Separable", "Overlapping", "XOR", "Circles", "Three classes"]:
        playground.press(name)
        assert float(playground.figure("Accuracy").inner_text().strip(" %")) >= 85
        assert playground.rings.count() == int(
            playground.figure("Support vectors").inner_text().split()[0]
        )
        expect(playground.page.locator("#regions .region")).to_have_count(2 + ("Three" in name))
        expect(playground.page.locator("#paths .boundary").first).to_be_visible()


def test_adding_dragging_removing_and_undoing(playground):
    playground.draw(A=[LEFT], B=[RIGHT])
    expect(playground.equation).to_have_text(re.compile(r"^x = "))
    expect(playground.rings).to_have_count(2)
    middle, _ = centre(playground.page.locator("#paths .boundary"))
    assert middle == pytest.approx(playground.place(0.55, 0)[0], abs=2)

    playground.drag(RIGHT, ABOVE)
    expect(playground.equation).to_have_text(re.compile(r"^y = −"))
    playground.page.mouse.click(*playground.place(*ABOVE), button="right")
    expect(playground.equation).to_have_text("Add points of two classes")

    playground.press("Undo").press("Undo")
    expect(playground.equation).to_have_text(re.compile(r"^x = "))
    playground.press("Redo").press("Erase points")
    expect(playground.equation).to_have_text(re.compile(r"^y = −"))
    playground.page.mouse.click(*playground.place(*LEFT))
    expect(playground.points).to_have_count(1)


def test_pointing_shows_the_score_and_alpha(playground):
    playground.draw(A=[LEFT, (0.1, 0.5)], B=[RIGHT])
    margin = float(playground.figure("Margin").inner_text())
    playground.page.mouse.move(*playground.place(*LEFT))
    expect(playground.tooltip).to_contain_text("Score −1Alpha")
    alpha = re.search(r"Alpha ([\d.]+)", playground.tooltip.text_content())[1]
    assert float(alpha) == pytest.approx(0.5 / margin**2, rel=0.01)
    playground.page.mouse.move(*playground.place(0.1, 0.5))
    expect(playground.tooltip).to_contain_text(re.compile(r"Score −1\.[78]\d*Alpha 0$"))


def test_the_controls_reach_the_model(playground):
    before = playground.rings.count()
    playground.page.get_by_role("slider", name="Gamma").fill("1.5")
    sharp = playground.settled().rings.count()
    playground.page.get_by_role("slider", name="C cost").fill("-2")
    assert before < sharp <= playground.settled().rings.count() == playground.points.count()
    playground.check("Linear")
    expect(playground.equation).to_contain_text("y = ")
    expect(playground.page.get_by_role("slider", name="Gamma")).to_be_hidden()


def test_an_impossible_hard_margin_circles_its_proof(playground):
    playground.draw(A=[(0.2, 0.2), (0.2, 0.8), (0.7, 0.5)], B=[(0.4, 0.5)])
    expect(playground.problem).to_contain_text("No hard margin")
    expect(playground.culprits).to_have_count(4)
    playground.drag((0.4, 0.5), (0.9, 0.5))
    expect(playground.culprits).to_have_count(0)
    expect(playground.problem).to_be_empty()


def test_the_perceptron_replays_to_its_own_line(playground):
    page = playground.page
    playground.press("Separable").check("Perceptron")
    updates = int(playground.figure("Updates").inner_text())
    finished = playground.equation.inner_text()
    ends = page.locator("#paths .boundary").evaluate(
        """path => [0.2, 0.8]
            .map(share => path.getPointAtLength(share * path.getTotalLength()))
            .map(({ x, y }) => [x, y])"""
    )
    playground.press("Next update")
    expect(page.locator("#step-text")).to_have_text(f"Update 1 of {updates}, epoch 1")
    assert centre(playground.culprits) == pytest.approx(centre(playground.points.first), abs=1)

    page.get_by_role("slider", name="Update").fill(str(updates - 1))
    expect(page.locator("#step-text")).to_contain_text(f"Update {updates} of")
    passes = "(path, ends) => ends.every(([x, y]) => path.isPointInStroke(new DOMPoint(x, y)))"
    assert page.locator("#paths .boundary").evaluate(passes, ends)

    playground.press("Previous update").press("Play")
    expect(playground.equation).to_have_text(finished)
    expect(playground.button("Play")).to_be_visible()


def test_the_svm_lies_over_the_perceptron_with_a_wider_margin(playground):
    widest = playground.press("Separable").figure("Margin").inner_text()
    playground.check("Perceptron").check("Compare with the SVM")
    expect(playground.page.locator("#rival path")).to_have_count(3)
    assert playground.page.locator("dd").nth(2).inner_text() == widest
    assert 0 < float(playground.figure("Margin").inner_text()) < float(widest)


def test_a_late_reply_never_overwrites_a_newer_one(playground):
    page, held = playground.page, []
    page.route("**/v1/preview*", lambda route: held.append((route, route.fetch())), times=1)
    playground.button("Three classes").click()
    newer = playground.press("Separable").equation.inner_text()
    [(route, reply)] = held
    route.fulfill(response=reply)
    page.wait_for_timeout(300)
    assert playground.equation.inner_text() == newer
    expect(page.locator("#regions .region")).to_have_count(2)


def test_it_recovers_by_itself_after_the_server_was_out_of_reach(playground):
    playground.page.route("**/v1/preview*", lambda route: route.abort())
    expect(playground.press("XOR").problem).to_contain_text("can't be reached")
    playground.page.unroute_all()
    expect(playground.figure("Accuracy")).to_contain_text("%")
    expect(playground.problem).to_be_empty()


def test_by_keyboard_alone(playground):
    def keys(*names):
        for name in names:
            playground.page.keyboard.press(name)
        playground.settled()

    playground.button("Remove all points").focus()
    keys("Enter", "Tab")
    expect(playground.plot).to_be_focused()
    keys("Enter", "2", "Shift+ArrowRight", "Shift+ArrowRight", "Enter", "p")
    expect(playground.tooltip).to_contain_text(re.compile("Class B.*Score"))
    before = centre(playground.points.last)
    keys("ArrowUp", "ArrowUp")
    assert centre(playground.points.last) == pytest.approx((before[0], before[1] - 20), abs=1.5)
    keys("Delete")
    expect(playground.points).to_have_count(1)
    keys("Control+z", "Control+z")
    assert centre(playground.points.last) == before


def test_on_a_phone(visit, server):
    page = visit(server.url, **PHONE)
    playground = Playground(page).settled()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(playground.figure("Accuracy")).to_be_in_viewport()
    expect(page.get_by_text("Tap to add")).to_be_visible()

    count = playground.points.count()
    x, y = playground.place(0.9, 0.1)
    page.touchscreen.tap(x, y)
    expect(playground.points).to_have_count(count + 1)
    finger = page.context.new_cdp_session(page)
    for kind, down in [("touchStart", 0), ("touchMove", 30), ("touchMove", 60)]:
        finger.send(
            "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y + down}]}
        )
    finger.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert centre(playground.settled().points.last) == pytest.approx((x, y + 60), abs=2)


def test_dark_follows_the_system_until_it_is_switched(visit, server):
    page = visit(server.url, color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(13, 16, 23)")
    Playground(page).settled().press("Switch between light and dark")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(243, 244, 248)")


def test_classes_differ_in_shape_as_well_as_colour(playground):
    shapes = playground.press("Three classes").points.evaluate_all(
        "marks => marks.map(mark => mark.getAttribute('d'))"
    )
    assert len(set(shapes)) == 3


def test_the_eraser_is_put_down_when_nothing_is_left_to_erase(playground):
    playground.draw(A=[LEFT]).press("Erase points")
    playground.page.mouse.click(*playground.place(*LEFT))
    expect(playground.button("Erase points")).to_have_attribute("aria-pressed", "false")
    expect(playground.points).to_have_count(0)
    playground.page.mouse.click(*playground.place(*RIGHT))
    expect(playground.points).to_have_count(1)


def test_a_double_click_in_a_dialog_adds_no_point(playground):
    count = playground.points.count()
    playground.button("Save model").click()
    x, y = centre(playground.button("Cancel"))
    assert playground.plot.bounding_box()["x"] < x < playground.place(1, 0)[0]
    mouse = playground.page.context.new_cdp_session(playground.page)
    now = time.time()  # stated times keep it a double click, however slow the machine
    for step, kind in enumerate(["mousePressed", "mouseReleased"] * 2):
        click = {"button": "left", "clickCount": 1 + step // 2, "timestamp": now + step / 20}
        mouse.send("Input.dispatchMouseEvent", {"type": kind, "x": x, "y": y} | click)
    expect(playground.dialog).to_have_count(0)
    assert playground.settled().points.count() == count


def test_a_margin_is_in_the_units_of_the_plot_whatever_the_scaling(playground):
    plain = playground.draw(A=[LEFT], B=[RIGHT]).figure("Margin").inner_text()
    playground.field("Scaling").select_option("Standard")
    assert playground.settled().figure("Margin").inner_text() == plain


def test_a_reload_keeps_the_drawing_even_after_a_link(playground, visit):
    playground.draw(A=[LEFT], B=[RIGHT])
    linked = Playground(visit(playground.copied_by("Share link"))).settled()
    linked.page.mouse.click(*linked.place(*ABOVE))
    linked.check("Perceptron").page.reload()
    expect(linked.settled().points).to_have_count(3)
    expect(linked.page.get_by_label("Perceptron", exact=True)).to_be_checked()
