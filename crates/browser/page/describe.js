// Describes an element so that it can be found on another visit.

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

/** Whether the element is one of several like items of data, rather than a fixed part of the page. @param {Element} element @param {string} role */
function isChoice(element, role) {
  if (role === "option" || role === "radio") return true;
  if (climb(element, (outer) => outer.matches(FURNITURE))) return false;
  const row = rowOf(element);
  const id = element.getAttribute("id");
  if (!row || (id && !/\d/.test(id) && !looksGenerated(id) && cellsOf(row, element, 1).length === 0)) return false;
  if (FIELDS.has(role) || role === "checkbox") return !labelsOf(element).length && row.matches("tr, [role=row]") && cellsOf(row, element, 2).length > 1;
  const siblings = [row.previousElementSibling, row.nextElementSibling];
  const hasTwin = siblings.some((other) => other?.localName === row.localName && (row === element || other.querySelector(element.localName)));
  return hasTwin || (row.matches("tbody > tr, [role=row], li") && (role !== "button" || !formOf(element)?.contains(row)));
}

/** For the box in a table's header, which ticks every row: CSS for those rows. @param {Element} element */
function rowsTickedBy(element) {
  const table = ownRole(element) === "checkbox" ? element.closest("thead, th, [role=columnheader]")?.closest(GRIDS) : null;
  if (!table || element.closest("tr, [role=row]")?.querySelector("td:not(thead *), [role=gridcell]")) return "";
  return `${ownSelector(table) ?? cssPath(table)} :is(tr, [role=row]):has(td, [role=gridcell], [role=cell]):not(thead *, tfoot *)`;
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
    language: document.documentElement.lang.toLowerCase().split("-")[0],
    frame: window === window.top ? "" : location.pathname,
    password: isPassword(element) ? "yes" : "",
    signin: isSignIn(element) ? "yes" : "",
    layer: isInLayer(element) ? "yes" : "",
    rows: rowsTickedBy(element),
  };
  return Object.fromEntries(Object.entries(traits).filter(([, value]) => value));
}

/** @param {Element} element @param {string} role @param {string} name @param {string[]} row @returns {Query[]} */
function locatorsOf(element, role, name, row) {
  const css = (/** @type {string} */ attribute) => attributeSelector(element, attribute).map((selector) => ({ css: selector }));
  const isNamable = WIDGETS.has(role) || givenRoles.has(element);
  const named = name && name.length <= 120 ? [isNamable ? { role, name } : { words: name }] : [];
  const isAlone = (/** @type {Query} */ query) => {
    const found = preferred(query);
    return found.length === 1 && found[0] === element;
  };
  const byName = named.filter(isAlone);
  const inRow = byName.length ? undefined : row.slice(0, 4).flatMap((cell) => named.map((target) => ({ ...target, row: cell }))).find(isAlone);
  const byMarkup = [...css("data-testid"), ...css("id"), ...css("name"), ...css("placeholder"), { css: cssPath(element) }];
  const distinct = byMarkup.filter((query, index) => byMarkup.findIndex((other) => other.css === query.css) === index);
  return [...byName, ...(inRow ? [inRow] : []), ...distinct.filter(isAlone)];
}

/** Whether the row is a caption with its field, unlike its neighbours'. @param {Element} row */
function isFormLine(row) {
  const captionIn = (/** @type {Element | null} */ line) => [...(line?.querySelectorAll("label") ?? [])].find(({ control }) => control && isTextField(control))?.textContent.trim();
  const own = captionIn(row);
  return !!own && !!row.closest("form") && [row.previousElementSibling, row.nextElementSibling].every((other) => captionIn(other) !== own);
}

/** @param {Element} element */
function profile(element) {
  const role = roleOf(element) || "text";
  const name = nameOf(element);
  const record = recordOf(element);
  const row = record ?? rowOf(element);
  const cells = row ? cellsOf(row, null, 12) : [];
  const choice = isChoice(element, role);
  return { ref: refFor(element, name), role, name, traits: traitsOf(element), row: cells, choice, in_record: choice && !!record && !isFormLine(record) };
}

/** @param {number} ref @param {"brief" | "full"} detail "full" adds locators and neighbours, which take a search of the page */
function describe(ref, detail) {
  const element = elementOf(ref);
  const own = profile(element);
  const complaints = formOf(element) ? errorMessages() : [];
  if (detail === "brief") return { element: own, queries: [], complaints, markup: "" };
  const { role, name, row } = own;
  const peers = own.choice ? [] : withRole(role).filter((other) => other !== element && isShown(other));
  const others = [...new Set(peers.slice(0, 24).map((other) => nameOf(other)))];
  return { element: { ...own, others }, queries: locatorsOf(element, role, name, row), complaints, markup: markupAround(element) };
}

/**
 * The elements that a target may mean: what the queries match, each with those that match it alone.
 * @param {Query[]} queries @param {Query[]} locators
 */
function survey(queries, locators) {
  const located = locators.map((query) => preferred(query).filter(isPresented));
  const found = queries.flatMap((query) => preferred(query).filter(isPresented));
  return [...new Set(found)].slice(0, 300).map((element) => ({
    element: profile(element),
    located: located.flatMap((matches, index) => (matches.length === 1 && matches[0] === element ? [index] : [])),
  }));
}

/** The buttons of the layer that covers the target. @param {Query} query */
function buttonsOver(query) {
  const [element] = preferred(query);
  const cover = element && freePoint(element, element).cover;
  if (!cover) return [];
  const buttons = queryAll("*", layerOf(cover, element)).filter((inner) => /^(button|link|clickable)$/.test(roleOf(inner)) && isVisible(inner));
  return buttons.slice(0, 20).map(profile);
}
