"""The calls that the scenes make on a tab, for Firefox. Playwright drives only its own build."""

from dataclasses import dataclass

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

KEYS = {"Enter": Keys.ENTER, "ArrowLeft": Keys.LEFT, "ArrowRight": Keys.RIGHT}
FIND = """const [, css, text] = arguments[0].match(/^(.*?)(?::text-is\\('(.*)'\\))?$/);
const found = [...document.querySelectorAll(css)];
return text === undefined ? found : found.filter((each) => each.textContent === text);"""


@dataclass
class Found:
    elements: list

    @property
    def first(self):
        return Found(self.elements[:1])

    def all_text_contents(self):
        return [each.get_property("textContent") for each in self.elements]

    def text_content(self):
        return self.all_text_contents()[0]

    def bounding_box(self):
        return self.elements[0].rect

    def dispatch_event(self, name):
        send = "arguments[0].dispatchEvent(new MouseEvent(arguments[1], { bubbles: true }))"
        self.elements[0].parent.execute_script(send, self.elements[0], name)


class Tab:
    def __init__(self, driver):
        self._driver, self.keyboard, self.mouse = driver, self, self

    def _all(self, selector):
        return self._driver.execute_script(FIND, selector)

    def _one(self, selector):
        return self._all(selector)[0]

    def locator(self, selector):
        return Found(self._all(selector))

    def title(self):
        return self._driver.title

    def reload(self):
        self._driver.refresh()
        self.wait_for_selector("body > header")

    def wait_for_selector(self, selector):
        self._driver.find_element("css selector", selector)

    def evaluate(self, function, *arguments):
        return self._driver.execute_script(f"return ({function})(...arguments)", *arguments)

    def eval_on_selector(self, selector, function, *arguments):
        return self.evaluate(function, self._one(selector), *arguments)

    def eval_on_selector_all(self, selector, function):
        return self.evaluate(function, self._all(selector))

    def text_content(self, selector):
        return self.locator(selector).text_content()

    def get_attribute(self, selector, name):
        return self._one(selector).get_dom_attribute(name)

    def input_value(self, selector):
        return self._one(selector).get_property("value")

    def is_visible(self, selector):
        if selector.startswith("text="):
            return selector.removeprefix("text=") in self._one("body").text
        return any(each.is_displayed() for each in self._all(selector))

    def dispatch_event(self, selector, name):
        self.locator(selector).dispatch_event(name)

    def focus(self, selector):
        self.eval_on_selector(selector, "(element) => element.focus()")

    def fill(self, selector, text):
        self.eval_on_selector(selector, "(element) => (element.focus(), element.select())")
        ActionChains(self._driver).send_keys(text).perform()

    def select_option(self, selector, value=None, label=None):
        choice = Select(self._one(selector))
        choice.select_by_visible_text(label) if label else choice.select_by_value(value)

    def press(self, key):
        ActionChains(self._driver).send_keys(KEYS.get(key, key)).perform()

    def move(self, x, y):
        actions = ActionChains(self._driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(round(x), round(y))
        actions.perform()
