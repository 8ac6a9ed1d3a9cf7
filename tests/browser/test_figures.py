"""The figures on show are those of the line or the model on show, or are marked."""

import re

from playwright.sync_api import expect

from tests.browser.playground import Playground, hold

PREVIEW = "**/v1/preview*"


def test_another_model_never_opens_with_the_last_ones_figures(playground):
    page = playground.page
    playground.press("Overlapping").save("slow to open").press("Moons")
    expect(playground.figure("Accuracy")).to_have_text("100%")
    playground.button("Saved").click()
    release = hold(page, "**/v1/models/*/**")
    page.locator("#library .open", has_text="slow to open").click()
    expect(playground.equation).to_have_text("Opening…")
    expect(page.locator(".result")).not_to_contain_text(re.compile("%|optimum"))
    expect(playground.points).to_have_count(0)
    release()
    expect(playground.showing("slow to open").points).to_have_count(80)


def test_figures_are_marked_while_the_server_is_silent(playground):
    playground.page.clock.install()
    release = hold(playground.page, PREVIEW)
    playground.page.get_by_label("Linear", exact=True).check()
    expect(playground.page.locator("#figures")).to_have_css("opacity", "0.45")
    playground.page.clock.fast_forward(6000)
    expect(playground.staleness).to_have_text("Waiting for the server…")
    release()
    expect(playground.staleness).to_be_empty()
    expect(playground.page.locator("#figures")).to_have_css("opacity", "1")


def test_a_drag_gets_updates_from_a_distant_server(playground):
    """Each reply takes 400 ms of the page's own clock, which moves only when it is told to."""
    page, requests = playground.page, []
    playground.draw(A=[(0.2, 0.5)], B=[(0.9, 0.5)])
    playground.stop_the_clock()
    page.route(PREVIEW, lambda route: requests.append(route))
    page.mouse.move(*playground.place(0.9, 0.5))
    page.mouse.down()
    for reply in range(3):
        before = playground.equation.inner_text()
        for step in range(4):
            page.mouse.move(*playground.place(0.85 - 0.1 * reply - 0.02 * step, 0.5))
            page.clock.run_for(100)
        while len(requests) <= reply:
            page.evaluate("0")
        requests[reply].continue_()
        expect(playground.equation).not_to_have_text(before)
    page.unroute_all()


def test_a_replay_has_the_figures_of_its_own_line(playground):
    page = playground.page
    playground.press("Separable").check("Perceptron").press("Next update")
    expect(playground.figure("Update")).to_have_text("1")
    wrong = playground.points.evaluate_all(
        """marks => marks.filter(mark => {
            const { e: x, f: y } = mark.transform.baseVal.consolidate().matrix;
            const own = document.querySelector(`#regions .${mark.classList[1]} .region`);
            return !own.isPointInFill(new DOMPoint(x, y));
        }).length"""
    )
    assert wrong > 0
    expect(playground.figure("Mistakes")).to_have_text(f"{wrong} of 48")
    expect(page.locator(".result")).not_to_contain_text(re.compile("100%|converged"))


def test_a_saved_perceptron_replays_its_own_updates(visit, server):
    points = [[0, 0], [1, 3], [2, 1], [5, 4], [4, 6], [7, 5]]
    settings = {"algorithm": "perceptron", "learning_rate": 0.25, "shuffle": True, "history": True}
    body = {"points": points, "labels": [0, 0, 0, 1, 1, 1]} | settings
    model = server.client.post("/v1/models", json=body).json()["id"]
    updates = server.client.get(f"/v1/models/{model}/history").json()["items"]
    playground = Playground(visit(f"{server.url}/#model={model}")).settled()
    playground.page.get_by_role("slider", name="Update").fill(str(len(updates) - 1))
    (a, b), bias = updates[-1]["weights"], updates[-1]["bias"]
    line = f"{a:g}x + {b:g}y + {bias:g} = 0".replace("+ -", "− ").replace("-", "−")
    expect(playground.equation).to_have_text(line)


def test_a_pocket_and_a_replay_of_three_classes_are_explained(playground):
    playground.press("Overlapping").check("Perceptron")
    expect(playground.notes).to_contain_text("fewest mistakes")
    playground.press("Three classes").press("Next update")
    expect(playground.notes).to_contain_text("parts A from B")
    expect(playground.page.locator("#points .aside")).to_have_count(26)


def test_messages_name_the_pages_own_controls(playground):
    playground.press("Separable").check("Perceptron")
    playground.page.get_by_role("slider", name="Epochs").fill("0")
    expect(playground.notes).to_contain_text("raise Epochs or set Scaling to “Standard”")
    playground.press("Circles").check("SVM").check("Linear")
    expect(playground.notes).to_contain_text("no better than guessing")
    expect(playground.notes).not_to_contain_text(re.compile("[Cc]lass.weight|[Aa]uto"))
    reworded = playground.page.evaluate(
        "async text => (await import('./static/app/wording.js')).inPageWords(text)",
        "The sheet 'max_epochs' can't be read. Set header=false. Send its Content-Type.",
    )
    assert reworded == "The sheet 'max_epochs' can't be read. Set First row to “Data”."


def test_a_deleted_model_is_no_longer_said_to_be_saved(playground, visit):
    link = playground.save("short-lived").copied_by("Share link")
    playground.page.on("dialog", lambda question: question.accept())
    playground.press("Saved").press("Delete short-lived")
    expect(playground.notes).not_to_contain_text("Saved as")
    expect(playground.points).to_have_count(110)

    dead = Playground(visit(link)).settled()
    expect(dead.problem).to_contain_text("isn't on the server")
    expect(dead.points).to_have_count(0)
