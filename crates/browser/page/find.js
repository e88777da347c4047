// Finds the elements that a target names.

/** A text, or a regular expression. @typedef {string | {pattern: string, flags: string}} Words */
/**
 * All that is set must fit; see `Target` in the core crate.
 * @typedef {{ref?: number, role?: string, name?: Words, label?: string, text?: Words, words?: string, css?: string,
 *   xpath?: string, row?: string, column?: string, within?: Query, nth?: number}} Query
 */

/** Roles that people and pages use for one another. */
const TEXT_ROLES = ["textbox", "searchbox", "combobox", "spinbutton"];

/** @param {string} role @param {Document | Element} [scope] */
function withRole(role, scope = document) {
  if (/^(clickable|draggable|pane)$/.test(role)) new Walk(document.documentElement, "controls");
  return queryAll("*", scope).filter((element) => roleOf(element) === role || ownRole(element) === role);
}

/** The smallest elements whose text is `text`, or else holds it as whole words. @param {string} text @param {Document | Element} scope @param {boolean} [exactly] */
function withText(text, scope, exactly = false) {
  const wanted = folded(text);
  const bare = (/** @type {string} */ words) => words.replace(INVISIBLE, "").replace(/[\s\u200b'"‘’“”]+/g, "").toLowerCase();
  const needle = bare(wanted);
  /** @type {Element[]} */
  const holders = [];
  /** @param {ParentNode} parent @returns {boolean} */
  const search = (parent) => {
    let found = false;
    for (let child = parent.firstElementChild; child; child = child.nextElementSibling) {
      if (UNRENDERED.has(child.localName) || /^(textarea|option)$/.test(child.localName) || !bare(child.textContent).includes(needle)) continue;
      if (!search(child)) holders.push(child);
      found = true;
    }
    return found;
  };
  rootsIn(scope).forEach(search);
  const buttons = queryAll("input[type=submit], input[type=button]", scope).filter((button) => folded(nameOf(button)) === wanted);
  const exact = [...holders.filter((holder) => folded(contentOf(holder)) === wanted), ...buttons];
  if (exactly || exact.some(isShown)) return exact;
  const edge = (/** @type {string} */ side) => `(?${side}![\\p{sc=Latin}\\p{sc=Cyrillic}\\p{sc=Greek}\\p{N}])`;
  const words = new RegExp(edge("<") + wanted.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") + edge(""), "u");
  return [...new Set([...exact, ...holders.filter((holder) => words.test(folded(`${contentOf(holder)} .`)))])];
}

/** @param {string} path */
function atPath(path) {
  const found = document.evaluate(path, document, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
  const nodes = Array.from({ length: found.snapshotLength }, (_, index) => found.snapshotItem(index));
  return nodes.flatMap((node) => (node instanceof Element ? node : (node?.parentElement ?? [])));
}

/** @param {Words} words @returns {(text: string) => boolean} */
function testOf(words) {
  if (typeof words === "string") return (text) => folded(text) === folded(words);
  const pattern = new RegExp(words.pattern, words.flags);
  return (text) => pattern.test(squeeze(text));
}

/** The smallest elements whose whole text fits. @param {Words} text */
function withWholeText(text) {
  if (typeof text === "string") return withText(text, document, true);
  const fits = testOf(text);
  const found = queryAll("body *").filter((element) => !UNRENDERED.has(element.localName) && element.textContent.length < 2000 && fits(contentOf(element)));
  return found.filter((element, index) => !element.contains(found[index + 1] ?? null));
}

/** @param {string} role @param {Words | undefined} name */
function withRoleAndName(role, name) {
  if (name === undefined) return withRole(role);
  const fits = testOf(name);
  // A heading goes by its first line too, without the buttons and links that it holds.
  const isHeadedSo = (/** @type {Element} */ element) => role === "heading" && fits(cellsOfLines(element)[0]?.join(" ") ?? "");
  const named = (/** @type {string} */ kind) => withRole(kind).filter((element) => fits(nameOf(element)) || isHeadedSo(element));
  const found = named(role);
  return found.length || !TEXT_ROLES.includes(role) ? found : TEXT_ROLES.flatMap(named);
}

/** @param {Words} name */
function controlsNamed(name) {
  const fits = testOf(name);
  const controls = queryAll("a, button, summary, input, select, textarea, [role], [contenteditable], [aria-label]");
  return controls.filter((element) => WIDGETS.has(ownRole(element)) && fits(nameOf(element)) && !standInFor(element));
}

/** @param {string} kind @param {() => Element[]} find */
function bySelector(kind, find) {
  try {
    return find();
  } catch {
    throw new Obstacle("syntax", kind);
  }
}

/** The texts that name a row: each of its own, and each of its cells whole. @param {Element} row */
function namesOfRow(row) {
  return [...cellsOf(row, null, 40), ...(row.matches("tr, [role=row]") ? [...row.children].map((cell) => squeeze(textOf(cell))) : [])];
}

/** Those of the elements whose row has exactly this cell. @param {Element[]} elements @param {string} cell */
function inRowWith(elements, cell) {
  const hasCell = (/** @type {Element | null | undefined} */ row) => !!row && namesOfRow(row).some(testOf(cell));
  const direct = elements.filter((element) => hasCell(rowOf(element) ?? element));
  // A table row may keep its buttons in a list of their own.
  return direct.length ? direct : elements.filter((element) => rowOf(element)?.matches("li") && !hasCell(rowOf(element)?.parentElement) && hasCell(element.closest("tr:not(:has(tr)), [role=row]")));
}

/** What the query's own description fits, wherever it stands. @param {Query} query @returns {Element[]} */
function described({ ref, role, name, label, text, words, css, xpath, column }) {
  if (ref !== undefined) return [unchangedElement(ref)];
  const lists = [
    css !== undefined && bySelector("CSS", () => queryAll(css)),
    xpath !== undefined && bySelector("XPath", () => atPath(xpath)),
    role !== undefined ? withRoleAndName(role, name) : name !== undefined && controlsNamed(name),
    label !== undefined && controlsNamed(label).filter((control) => !control.matches("a:not([aria-label]), button:not([role], [aria-label])")),
    words !== undefined && withText(words, document),
  ].filter((list) => list !== false);
  const [first, ...others] = lists;
  const common = first?.filter((element) => others.every((list) => list.includes(element)));
  if (text !== undefined) return common?.filter((element) => testOf(text)(textOf(element))) ?? withWholeText(text);
  return common ?? queryAll(column === undefined ? "tr, li, [role=row], [role=listitem]" : "td, th, [role=gridcell], [role=cell]");
}

/** @param {Query} query @returns {Element[]} */
function matching(query) {
  const { row, column, within } = query;
  let found = described(query);
  if (within) {
    const scopes = preferred(within);
    found = found.filter((element) => scopes.some((scope) => scope !== element && holds(scope, element)));
  }
  if (row !== undefined) found = inRowWith(found, row);
  return column === undefined ? found : found.filter((element) => holds(cellUnder(element, column) ?? document.head, element));
}

/** The frames that the scope is, or holds. @param {Query} scope */
function framesWithin(scope) {
  const scopes = preferred(scope);
  return queryAll("iframe, frame").filter((frame) => scopes.some((outer) => holds(outer, frame))).flatMap((frame) => frameIds.get(frame) ?? []);
}

/** Whether the element, or the label that stands in for it, is on the page for a person. @param {Element} element */
function isPresented(element) {
  const standIns = element.matches("[type=checkbox], [type=radio], [type=file]") ? labelsOf(element) : [];
  return isShown(element) || standIns.some(isShown);
}

/** `Ann` and `ann` are two records. Where both are there, the one that is spelled as asked is meant. @param {Element[]} found @param {Query} query */
function inSameCase(found, { name, label, text, words, row }) {
  const called = name ?? label ?? text ?? words;
  const hasName = (/** @type {Element} */ element) => typeof called !== "string" || [nameOf(element), squeeze(textOf(element))].includes(squeeze(called));
  const hasRow = (/** @type {Element} */ element) => row === undefined || namesOfRow(rowOf(element) ?? element).includes(squeeze(row));
  const same = found.filter((element) => hasName(element) && hasRow(element));
  return same.length ? same : found;
}

/** The matches that a person could use, or failing that, those that are nearest to it. @param {Query} query @returns {Element[]} */
function preferred(query) {
  const all = matching(query);
  let found = all.filter(isPresented);
  if (!found.length) return query.nth === undefined ? all : [];
  if (found.length > 1) {
    const modal = openModal();
    const seen = found.filter(isVisible);
    const inFront = seen.filter((element) => isInFront(element, modal));
    const live = inFront.length < 5 ? inFront.filter((element) => !replacementsOf(element).length) : [];
    found = inSameCase([live, inFront, seen, found].find((elements) => elements.length) ?? [], query);
  }
  if (query.nth === undefined) return found;
  const chosen = inScreenOrder(found).at(query.nth);
  return chosen ? [chosen] : [];
}

/** A checkbox is often drawn by its label, and a file input by a button. @param {Element} element */
function isDrawn(element) {
  return element.matches("input, select") ? isPresented(element) : isVisible(element);
}

/** The matches that a person sees now. @param {Query} query */
function visibleMatches(query) {
  const modal = openModal();
  return preferred(query).filter((element) => isDrawn(element) && isInFront(element, modal));
}

/** What a dialog covers has neither gone nor come. @param {Query} query */
function drawnMatches(query) {
  return (query.nth === undefined ? inSameCase(matching(query), query) : preferred(query)).filter(isDrawn);
}

/** @param {Query} query */
function countDrawn(query) {
  return drawnMatches(query).length;
}

/** @param {Query} query */
function countVisible(query) {
  return visibleMatches(query).length;
}

/**
 * The first matches. A sole match also comes as the subject of an action, which saves that action further calls.
 * @param {Query} query
 * @param {{field: string | null, detail: "brief" | "full" | null}} need the kind of field wanted, and how to describe it
 */
function locate(query, { field, detail }) {
  const found = preferred(query);
  const entry = (/** @type {Element} */ element) => {
    const row = found.length > 1 ? rowOf(element) : null;
    const place = row && cellsOf(row, element, 1)[0];
    const ref = query.ref !== undefined && element === found[0] ? query.ref : refFor(element);
    const where = place ? ` in row ${JSON.stringify(place)}` : "";
    return { ref, shown: isPresented(element), isPassword: isPassword(element), name: nameOf(element), brief: `${brief(element)} @e${ref}${where}` };
  };
  const listed = found.slice(0, 8).map(entry);
  if (found.length !== 1) return { count: found.length, listed, subject: null };
  const element = field ? fieldOf(found[0], field) : found[0];
  const subject = element === found[0] ? listed[0] : entry(element);
  // Describing notes how the element looks, and a hidden one may come back as something else.
  const description = detail && subject.shown ? describe(subject.ref, detail) : null;
  return { count: 1, listed, subject: { ...subject, described: description } };
}

/** Controls with a name like the one that was not found. @param {string} name */
function nearMisses(name) {
  const words = folded(name).split(" ").filter(Boolean);
  const nearness = (/** @type {Element} */ element) => words.filter((word) => folded(nameOf(element)).includes(word)).length;
  const controls = queryAll("*").filter((element) => (WIDGETS.has(ownRole(element)) || givenRoles.has(element)) && nearness(element) && isPresented(element));
  const near = controls.sort((a, b) => nearness(b) - nearness(a));
  return near.slice(0, 5).map((element) => `${brief(element)} @e${refFor(element)}`);
}

/** The focused element, unless the focus is in another frame. */
function focusedRef() {
  const element = focused();
  const isHere = element && document.hasFocus() && !/^i?frame$/.test(element.localName);
  return isHere && (element !== document.body || ownRole(element)) ? refFor(element) : null;
}
