// Reading: one element's properties, rows of data, and the page's main content.

/** A copy of the element's HTML without passwords. @param {Element} element @param {"innerHTML" | "outerHTML"} part */
function safeHtml(element, part) {
  const copy = document.implementation.createHTMLDocument().importNode(element, true);
  const inputs = (/** @type {Element} */ root) => [root, ...root.querySelectorAll("input")];
  const copies = inputs(copy);
  inputs(element).forEach((input, index) => isPassword(input) && copies[index].removeAttribute("value"));
  return copy[part];
}

/** @param {number | null} ref @param {string} property */
function property(ref, property) {
  const element = ref === null ? (document.body ?? document.documentElement) : elementOf(ref);
  switch (property) {
    case "title":
      return document.title;
    case "html":
      return safeHtml(ref === null ? document.documentElement : element, ref === null ? "outerHTML" : "innerHTML");
    case "visible":
      return String(isVisible(element));
    case "checked":
      if (checkedState(element) === null) throw new Obstacle("not_checkable", roleOf(element));
      return String(checkedState(element));
    default:
      if (!isEditable(element) && !FIELDS.has(ownRole(element)) && !("value" in element)) throw new Obstacle("no_value", roleOf(element));
      return element instanceof HTMLButtonElement ? element.value : shownValue(element);
  }
}

/** What is read instead of the element's own text: a field's value, or the amount that replaced a struck-out one. @param {number} ref */
function textInPlaceOf(ref) {
  const element = elementOf(ref);
  return isEditable(element) || element instanceof HTMLSelectElement ? shownValue(element) : replacementOf(element);
}

/** The corner and the size. @param {number} ref */
function boxOf(ref) {
  const element = elementOf(ref);
  if (!isShown(element)) throw new Obstacle("hidden");
  const { x, y, width, height } = element.getBoundingClientRect();
  return [{ x, y }, { x: width, y: height }];
}

/** @param {number} ref @param {string} property @param {string} attribute */
function stateProperty(ref, property, attribute) {
  const element = elementOf(ref);
  if (property === "enabled") return !isDisabled(element);
  if (property === "attribute") return attributeOf(element, attribute);
  const options = element instanceof HTMLSelectElement ? [...element.options].map((option) => squeeze(option.label)) : offered(element, "").map((option) => nameOf(option));
  if (!(element instanceof HTMLSelectElement) && !options.length) throw new Obstacle("no_option");
  return options;
}

/** @param {Element} element @param {string} name */
function attributeOf(element, name) {
  return isPassword(element) && name === "value" ? MASK : element.getAttribute(name);
}

/** Whether the element is on the page, and takes no room only because it holds nothing. @param {number} ref */
function isBlank(ref) {
  const element = elementOf(ref);
  return element.checkVisibility() && !/\S/.test(element.textContent);
}

/** The tree of the main content, with what the page says about itself. @param {number | null} ref */
function mainContent(ref) {
  const only = (/** @type {string} */ selector) => {
    const found = [...document.querySelectorAll(selector)].filter(isShown);
    return found.length === 1 ? found[0] : null;
  };
  const root = ref === null ? (only("main, [role=main]") ?? only("article") ?? document.body) : elementOf(ref);
  const meta = (/** @type {string} */ selector) => document.querySelector(selector)?.getAttribute("content") || null;
  return {
    tree: { nodes: new Walk(root, "prose").nodes },
    metadata: {
      url: location.href,
      title: document.title,
      author: meta("meta[name=author i], meta[property='article:author']"),
      description: meta("meta[name=description i], meta[property='og:description']"),
      language: document.documentElement.lang || null,
      published: meta("meta[property='article:published_time']") ?? root.querySelector("time[datetime]")?.getAttribute("datetime") ?? null,
    },
  };
}

/** @param {number} ref */
function roleAndName(ref) {
  return [roleOf(elementOf(ref)), nameOf(elementOf(ref))];
}

/** @param {string} selector */
function messagesIn(selector) {
  const isMessage = (/** @type {Element} */ element) => isVisible(element) && !element.matches("input, select, textarea") && !element.querySelector("input, select, textarea");
  const messages = queryAll(selector).filter(isMessage).filter((element, _, all) => !all.some((outer) => outer !== element && outer.contains(element)));
  return messages.slice(0, 5).map((element) => squeeze(textOf(element))).filter((text) => text && text.length < 500);
}

const ERRORS = "[class*=error i], [id*=error i], .invalid-feedback, .alert-danger";

/** Messages that the page marks as errors. */
function errorMessages() {
  return messagesIn(ERRORS);
}

/** All that the page announces, good or bad. */
function announcements() {
  return messagesIn(`${ERRORS}, [role=alert], [role=status], output, .alert, .flash, .message, .messages > *, .toast, .notice, .success`);
}

/** The error messages of a page that offers a form to this address again. @param {string} address */
function refusalOf(address) {
  const path = new URL(address).pathname;
  const isBack = [...document.forms].some((form) => URL.parse(form.getAttribute("action") ?? "", document.baseURI)?.pathname === path && isShown(form));
  return isBack ? errorMessages() : [];
}

/** @param {Query} query */
function hasRows(query) {
  return rowsMatching(query).length > 0;
}
