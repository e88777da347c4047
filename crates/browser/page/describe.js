// Describes an element so that it can be found on another visit.

const SIGN_IN = /\b(sign|log)[\s_-]?(in|on)\b/i;
const NOT_SIGN_IN = /sign[\s-]?up|regist|creat|join|delet|remov|clos|chang|updat|reset|save|pay|order|buy|send|transfer/i;

/** Whether a page's generator, rather than its author, chose this name. @param {string} name */
function looksGenerated(name) {
  return /\d{3}|[:«]|^(css|sc|ng|ember|react|radix|mui)[-_\d]|(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{6}/i.test(name);
}

/** @param {Element} element @param {string} name */
function attributeSelector(element, name) {
  const value = element.getAttribute(name);
  if (!value || (name === "id" && looksGenerated(value))) return [];
  return [name === "id" ? `#${CSS.escape(value)}` : `${element.localName}[${name}=${JSON.stringify(value)}]`];
}

/** The element's position, from the nearest ancestor with an id. @param {Element} element @returns {string} */
function cssPath(element) {
  const parent = element.parentElement;
  const [id] = attributeSelector(element, "id");
  if (id || !parent || element === document.body) return id ?? element.localName;
  const like = [...parent.children].filter((sibling) => sibling.localName === element.localName);
  return `${cssPath(parent)} > ${element.localName}${like.length > 1 ? `:nth-of-type(${like.indexOf(element) + 1})` : ""}`;
}

/** @param {Element} element @returns {Element | null} */
function formOf(element) {
  return /** @type {HTMLInputElement} */ (element).form ?? climb(element, (outer) => outer.localName === "form");
}

/** The legend, dialog title or heading under which the element stands. @param {Element} element */
function sectionOf(element) {
  const titles = "h1, h2, h3, h4, legend, [role=heading]";
  for (let outer = parentOf(element); outer; outer = parentOf(outer)) {
    const isAbove = (/** @type {Element} */ title) =>
      title.compareDocumentPosition(element) === Node.DOCUMENT_POSITION_FOLLOWING && (title.localName !== "legend" || title.parentElement?.contains(element));
    const title = [...outer.querySelectorAll(titles)].findLast((candidate) => isAbove(candidate) && isShown(candidate));
    if (title) return squeeze(contentOf(title));
  }
  return "";
}

/** Whether using the element belongs to signing in. In doubt it does not. @param {Element} element */
function isSignIn(element) {
  const scope = formOf(element) ?? climb(element, (outer) => outer.querySelector("input[type=password]"));
  if (!scope || /^(link|clickable)$/.test(roleOf(element)) && !SIGN_IN.test(nameOf(element))) return false;
  const fields = [...scope.querySelectorAll("input, textarea")].filter((field) => FIELDS.has(ownRole(field)) && isShown(field));
  const secret = fields.filter(isPassword);
  if (fields.length > 3 || secret.length > 1 || secret[0]?.getAttribute("autocomplete") === "new-password") return false;
  const button = ownRole(element) === "button" ? element : scope.querySelector("[type=submit], button:not([type])");
  const label = button ? nameOf(button) : "";
  if (!fields.length || NOT_SIGN_IN.test(label)) return false;
  const saysSo = SIGN_IN.test(label) || SIGN_IN.test(scope.getAttribute("action") || location.pathname);
  return saysSo || (fields.length === 2 && secret[0]?.getAttribute("autocomplete") === "current-password");
}

/** Whether the element is one of several like items of data, rather than a fixed part of the page. @param {Element} element @param {string} role */
function isChoice(element, role) {
  if (role === "option" || role === "radio") return true;
  if (climb(element, (outer) => outer.matches("nav, aside, [role=navigation], [role=menu], [role=menubar], [role=tablist], [role=toolbar], body > header, body > footer"))) return false;
  const row = rowOf(element);
  const id = element.getAttribute("id");
  if (!row || (id && !/\d/.test(id) && !looksGenerated(id) && cellsOf(row, element, 1).length === 0)) return false;
  if (FIELDS.has(role) || role === "checkbox") return !labelsOf(element).length && row.matches("tr, [role=row]") && cellsOf(row, element, 2).length > 1;
  const siblings = [row.previousElementSibling, row.nextElementSibling];
  const hasTwin = siblings.some((other) => other?.localName === row.localName && (row === element || other.querySelector(element.localName)));
  return hasTwin || (row.matches("tbody > tr, [role=row], li") && (role !== "button" || !formOf(element)?.contains(row)));
}

/** @param {Element} element */
function traitsOf(element) {
  const form = formOf(element);
  const pathOf = (/** @type {string | null} */ address) => (address === null ? "" : (URL.parse(address, document.baseURI)?.pathname ?? ""));
  const isButtonLike = element.matches("button, [type=submit], [type=radio], [type=checkbox]");
  const traits = {
    tag: element.localName,
    type: element instanceof HTMLInputElement || element instanceof HTMLButtonElement ? element.type : "",
    id: element.getAttribute("id"),
    testid: element.getAttribute("data-testid"),
    field: element.getAttribute("name"),
    value: isButtonLike ? element.getAttribute("value") : "",
    placeholder: element.getAttribute("placeholder"),
    autocomplete: element.getAttribute("autocomplete"),
    href: pathOf(element.getAttribute("href")),
    form: form && pathOf(element.getAttribute("formaction") ?? form.getAttribute("action") ?? ""),
    section: sectionOf(element),
    frame: window === window.top ? "" : location.pathname,
    password: isPassword(element) ? "yes" : "",
    signin: isSignIn(element) ? "yes" : "",
  };
  return Object.fromEntries(Object.entries(traits).filter(([, value]) => value));
}

/** @param {Element} element @param {string} role @param {string} name @param {string[]} row @returns {Query[]} */
function locatorsOf(element, role, name, row) {
  const css = (/** @type {string} */ attribute) => attributeSelector(element, attribute).map((selector) => ({ css: selector }));
  const isNamable = WIDGETS.has(role) || givenRoles.has(element);
  const named = name && name.length <= 120 ? [isNamable ? { role: { role, name } } : { text: name }] : [];
  const isAlone = (/** @type {Query} */ query) => {
    const found = preferred(query);
    return found.length === 1 && found[0] === element;
  };
  const byName = named.filter(isAlone);
  const inRow = byName.length ? undefined : row.slice(0, 4).flatMap((cell) => named.map((target) => ({ inrow: { cell, target } }))).find(isAlone);
  const byMarkup = [...css("data-testid"), ...css("id"), ...css("name"), ...css("placeholder"), { css: cssPath(element) }];
  const distinct = byMarkup.filter((query, index) => byMarkup.findIndex((other) => other.css === query.css) === index);
  return [...byName, ...(inRow ? [inRow] : []), ...distinct.filter(isAlone)];
}

/** @param {Element} element */
function profile(element) {
  const role = roleOf(element) || "text";
  const name = nameOf(element);
  const row = rowOf(element);
  const cells = row ? cellsOf(row, null, 12) : [];
  return { ref: refFor(element, name), role, name, traits: traitsOf(element), row: cells, choice: isChoice(element, role) };
}

/** @param {number} ref @param {"brief" | "full"} detail "full" adds locators and neighbours, which take a search of the page */
function describe(ref, detail) {
  const element = elementOf(ref);
  const described = profile(element);
  if (detail === "brief") return { element: described, queries: [] };
  const { role, name, row } = described;
  const peers = described.choice ? [] : withRole(role).filter((other) => other !== element && isShown(other));
  const others = [...new Set(peers.slice(0, 24).map((other) => nameOf(other)))];
  return { element: { ...described, others }, queries: locatorsOf(element, role, name, row) };
}

/**
 * The candidates for a recorded step: the shown elements of its roles, and whatever its locators match.
 * @param {{roles: string[], containing: string[], locators: Query[]}} search
 */
function survey({ roles, containing, locators }) {
  const hasAll = (/** @type {Element} */ element) => {
    const text = folded(`${nameOf(element)} ${containing.length > 1 ? cellsOf(rowOf(element) ?? element, null, 12).join(" ") : ""} .`);
    return containing.every((part) => text.includes(folded(part)));
  };
  const ofRole = roles.flatMap((role) => withRole(role)).filter((element) => hasAll(element) && isPresented(element));
  const located = locators.map((query) => preferred(query).filter(isPresented));
  const candidates = [...new Set([...located.flatMap((found) => found.slice(0, 20)), ...ofRole])].slice(0, 300);
  return candidates.map((element) => ({
    element: profile(element),
    located: located.flatMap((found, index) => (found.length === 1 && found[0] === element ? [index] : [])),
  }));
}
