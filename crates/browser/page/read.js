// Reading: one element's properties, rows of data, and the page's main content.

/** A copy of the element's HTML without passwords. @param {Element} element @param {"innerHTML" | "outerHTML"} part */
function safeHtml(element, part) {
  const copy = document.implementation.createHTMLDocument().importNode(element, true);
  const inputs = (/** @type {Element} */ root) => [root, ...root.querySelectorAll("input")];
  const copies = inputs(copy);
  inputs(element).forEach((input, index) => isPassword(input) && copies[index].removeAttribute("value"));
  return copy[part];
}

/** @param {Element} element */
function textOf(element) {
  if (isTextField(element) || element instanceof HTMLSelectElement) return shownValue(element);
  return contentOf(element, 0);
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

/** @param {number} ref */
function valueIfField(ref) {
  const element = elementOf(ref);
  return isEditable(element) || element instanceof HTMLSelectElement ? shownValue(element) : null;
}

/** The corner and the size. @param {number} ref */
function boxOf(ref) {
  const element = elementOf(ref);
  if (!isShown(element)) throw new Obstacle("hidden");
  const { x, y, width, height } = element.getBoundingClientRect();
  return [{ x, y }, { x: width, y: height }];
}

/** @typedef {{selector: string, read: {kind: string, name?: string}}} Rule */

/** @param {Element} row @param {Rule} rule */
function readRule(row, { selector, read }) {
  if (read.kind === "template") return selector.replace(/%([\w-]+)%/g, (_, name) => row.getAttribute(`data-${name}`) ?? "");
  const inside = selector.startsWith(">") ? `:scope ${selector}` : selector;
  const element = selector ? (row.querySelector(inside) ?? shadowOf(row)?.querySelector(selector) ?? (row.matches(inside) ? row : null)) : row;
  if (!element) return null;
  switch (read.kind) {
    case "href":
      return URL.parse(element.getAttribute("href") ?? "http://", document.baseURI)?.href ?? null;
    case "html":
      return safeHtml(element, "innerHTML");
    case "value":
      return shownValue(element);
    case "attribute":
      return isPassword(element) && read.name === "value" ? MASK : element.getAttribute(read.name ?? "");
    default:
      return squeeze(element.firstElementChild || element.matches("input, textarea") || shadowOf(element) ? textOf(element) : element.textContent);
  }
}

/** @param {Query} query @param {Record<string, Rule>} fields */
function extractRows(query, fields) {
  const isHeader = (/** @type {Element} */ row) => row instanceof HTMLTableRowElement && !row.querySelector("td");
  const found = matching(query).filter((row) => row.checkVisibility() || isShown(row));
  const rows = found.every(isHeader) && query.css?.includes("thead") ? found : found.filter((row) => !isHeader(row));
  try {
    const entries = Object.entries(fields);
    return rows.map((row) => Object.fromEntries(entries.map(([name, rule]) => [name, readRule(row, rule)])));
  } catch {
    throw new Obstacle("syntax", "CSS");
  }
}

/** Whether a link to the next page can still be followed. @param {number} ref */
function leadsOn(ref) {
  const element = elementOf(ref);
  const isDead = (element.localName === "a" && !element.hasAttribute("href") && !listening.has(element) && getComputedStyle(element).cursor !== "pointer");
  return !isDisabled(element) && !isDead && !element.matches(".disabled, .disabled > *") && getComputedStyle(element).pointerEvents !== "none";
}

/** The visible main content as plain HTML, with what the page says about itself. @param {number | null} ref */
function mainContent(ref) {
  const only = (/** @type {string} */ selector) => {
    const found = [...document.querySelectorAll(selector)].filter(isShown);
    return found.length === 1 ? found[0] : null;
  };
  const root = ref === null ? (only("main, [role=main]") ?? only("article") ?? document.body) : elementOf(ref);
  const furniture = "nav, aside, dialog, [role=navigation], [role=banner], [role=contentinfo], [role=search], [role=dialog], header:not(article *, main *), footer:not(article *)";
  const escape = (/** @type {string} */ text) => text.replace(/[&<"]/g, (character) => `&#${character.charCodeAt(0)};`);
  const usualColor = getComputedStyle(document.body).color;
  /** @param {Element} element @returns {string} */
  const html = (element) => {
    const tag = element.localName;
    if (UNRENDERED.has(tag) || /^(svg|select|input|textarea|iframe)$/.test(tag) || (element !== root && element.matches(furniture))) return "";
    const style = getComputedStyle(element);
    if (style.display === "none" || style.visibility !== "visible" || isConcealed(element, style)) return "";
    if (element instanceof HTMLImageElement) return element.src.startsWith("data:") ? "" : `<img src="${escape(element.src)}" alt="${escape(element.alt)}">`;
    if (tag === "br" || tag === "hr") return `<${tag}>`;
    /** @type {boolean | undefined} */
    let legible;
    const textHtml = (/** @type {Text} */ text) => {
      legible ??= isLegible(element, style, usualColor);
      return legible ? escape(text.data) : "";
    };
    const children = element.matches("details:not([open])") ? [...element.querySelectorAll(":scope > summary")] : childrenOf(element);
    const inner = children.map((child) => (child instanceof Element ? html(child) : child instanceof Text ? textHtml(child) : "")).join("");
    if (tag === "span" || tag === "slot") return inner;
    const kept = element instanceof HTMLAnchorElement ? ` href="${escape(element.href)}"` : tag === "code" ? ` class="${escape(element.className)}"` : "";
    return `<${tag}${kept}>${inner}</${tag}>`;
  };
  const meta = (/** @type {string} */ selector) => document.querySelector(selector)?.getAttribute("content") || null;
  return {
    html: html(root),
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
