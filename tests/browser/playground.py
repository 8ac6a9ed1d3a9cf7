"""The playground, as a user works it."""

from playwright.sync_api import expect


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

    def settled(self):
        """Wait until the result on show is that of the scene on show."""
        self.page.evaluate("new Promise(requestAnimationFrame)")  # a new size is noticed in a frame
        expect(self.plot).to_have_attribute("aria-busy", "false")
        return self

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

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

    def reopen(self, name):
        self.button("Saved").click()
        self.page.locator("#library .open", has_text=name).click()
        expect(self.notes).to_contain_text(name)
        return self.settled()


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
