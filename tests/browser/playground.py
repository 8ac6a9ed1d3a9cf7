"""The playground, as a user works it."""

import json
import subprocess

from playwright.sync_api import expect

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
MARKUP = "<img src=x onerror=alert(1)>"


class Playground:
    def __init__(self, page):
        self.page = page
        self.plot = page.get_by_role("application")
        self.points = page.locator("#points .mark")
        self.rings = page.locator("#points .ring")
        self.culprits = page.locator("#points .culprit")
        self.equation = page.locator("#equation")
        self.tooltip = page.locator("#tooltip")
        self.notes = page.locator("#notes")
        self.problem = page.locator("#problem")
        self.toast = page.locator("#toast")
        self.staleness = page.locator("#staleness")
        self.dialog = page.locator("dialog[open]")
        self.job = page.locator("#job")

    def settled(self):
        """Wait until the result on show is that of the scene on show."""
        self.page.evaluate("new Promise(requestAnimationFrame)")  # a new size is noticed in a frame
        expect(self.plot).to_have_attribute("aria-busy", "false")
        return self

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, name):
        return self.page.get_by_role("combobox", name=name, exact=True)

    def press(self, name):
        self.button(name).click()
        return self.settled()

    def check(self, name):
        self.page.get_by_label(name, exact=True).check()
        return self.settled()

    def figure(self, name):
        return self.page.locator(f"dt:text-is('{name}') + dd")

    def place(self, across, down):
        """Page coordinates, from shares of the plot."""
        box = self.plot.bounding_box()
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def draw(self, **classes):
        """Start again with these points: `draw(A=[(0.2, 0.5)], B=[(0.8, 0.5)])`."""
        self.press("Separable").press("Remove all points")
        for label, places in classes.items():
            self.button(label).click()
            for place in places:
                self.page.mouse.click(*self.place(*place))
        return self.settled()

    def drag(self, start, end):
        self.page.mouse.move(*self.place(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.place(*end), steps=4)
        self.page.mouse.up()
        return self.settled()

    def copied_by(self, name):
        self.button(name).click()
        expect(self.toast).to_contain_text("is copied")
        return self.page.evaluate("navigator.clipboard.readText()")

    def drop(self, name, text):
        files = self.page.evaluate_handle(
            """([name, text]) => {
                const files = new DataTransfer();
                files.items.add(new File([text], name));
                return files;
            }""",
            [name, text],
        )
        self.plot.dispatch_event("drop", {"dataTransfer": files})

    def train(self, name, text, kind="Linear SVM", label=None):
        """Drop a file, and wait for its model."""
        self.drop(name, text)
        if label:
            self.field("Label").select_option(label)
        self.field("Model").select_option(kind)
        self.button("Train").click()
        return self.showing(name)

    def showing(self, name):
        expect(self.notes).to_contain_text(f"Saved as “{name}”")
        expect(self.job).to_be_hidden()
        return self.settled()

    def save(self, name):
        self.button("Save model").click()
        self.page.get_by_role("textbox", name="Name", exact=True).fill(name)
        self.page.keyboard.press("Enter")
        return self.showing(name)

    def stop_the_clock(self):
        """From here on the page's time moves only when the test moves it."""
        self.page.clock.pause_at(self.page.evaluate("Date.now()") / 1000 + 60)

    def model_id(self):
        return self.page.evaluate("new URLSearchParams(location.hash.slice(1)).get('model')")

    def hidden_points(self):
        """How many points are not wholly inside the plot's frame."""
        return self.points.evaluate_all(
            """marks => {
                const frame = document.querySelector(".paper").getBoundingClientRect();
                return marks.map(mark => mark.getBoundingClientRect()).filter(box =>
                    box.left < frame.left - 1 || box.right > frame.right + 1 ||
                    box.top < frame.top - 1 || box.bottom > frame.bottom + 1).length;
            }"""
        )

    def reopen(self, name):
        self.button("Saved").click()
        self.page.locator("#library .open", has_text=name).click()
        return self.showing(name)


def run(command, **options):
    """The reply to a copied curl command."""
    return json.loads(subprocess.check_output(["sh", "-c", f"{command} -sf"], **options))


def hold(page, pattern):
    """Keeps these requests waiting. The function that is returned lets them all through."""
    page.route(pattern, lambda _route: None)
    return lambda: page.unroute(pattern)


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
