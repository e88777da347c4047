// The ways in which a page leads on to more rows.

/** Whether a control that leads to the next page can still be used. @param {Element} element */
function canLeadOn(element) {
  const isDead = element.localName === "a" && !element.hasAttribute("href") && !listening.has(element) && getComputedStyle(element).cursor !== "pointer";
  return !isDisabled(element) && !isDead && !element.matches(".disabled, .disabled > *") && getComputedStyle(element).pointerEvents !== "none";
}

/** @param {number} ref */
function leadsOn(ref) {
  return canLeadOn(elementOf(ref));
}

/** @param {number} ref */
function takesFocus(ref) {
  const control = /** @type {HTMLElement} */ (elementOf(ref));
  control.focus();
  return focused() === control;
}

/** Whether the link is this address with one number of its query raised by the length of the page. @param {Element} control @param {number} length */
function skipsRows(control, length) {
  const [own, other] = [new URL(location.href), URL.parse(control.getAttribute("href") ?? "", document.baseURI)];
  const changed = other?.pathname === own.pathname ? [...other.searchParams].filter(([name, value]) => (own.searchParams.get(name) ?? "") !== value) : [];
  return length > 1 && changed.length === 1 && Number(changed[0][1]) === Number(own.searchParams.get(changed[0][0])) + length && !/\d/.test(control.textContent);
}

/** @param {string | null} address */
function pageNumberIn(address) {
  return Number(address?.match(/(?:[?&](?:p|pg|page|paged|seite)=|\/page\/)(\d+)/i)?.[1] ?? NaN);
}

/** Whether the control is the number after the one that its pager marks as current, or leaves unlinked. @param {Element} control */
function isNextNumber(control) {
  const item = control.parentElement?.childElementCount === 1 && squeeze(control.parentElement.textContent) === squeeze(control.textContent) ? control.parentElement : control;
  const previous = item.previousElementSibling ?? item.previousSibling;
  if (!previous || !/^\d+$/.test(squeeze(control.textContent)) || Number(squeeze(previous.textContent) || NaN) !== Number(control.textContent) - 1) return false;
  if (!(previous instanceof Element)) return true;
  const current = "[aria-current]:not([aria-current=false]), .active, .current, .selected, :disabled";
  const usable = "a[href], button, [role=button], [role=link]";
  return previous.matches(current) || !!previous.querySelector(current) || !(previous.matches(usable) || previous.querySelector(usable));
}

const NEXT_WORDS =
  /^((show |go to )?(the )?next( page| results| \d+)?|older( \w+)?|(load|show|view) more( \w+)?|more results|weiter|nächste( seite)?|mehr (laden|anzeigen)|(page )?suivante?|(página )?siguiente|次へ|次のページ|もっと見る|下一页)\P{L}*$|^[›→>]$/iu;

/** The ways to tell a control that leads on, the surest first. Words are only a suggestion: the next page must bring other rows. @type {((control: Element, length: number) => boolean)[]} */
const PAGER_TESTS = [
  (control) => control.matches("[rel~=next]"),
  (control) => NEXT_WORDS.test(nameOf(control)),
  (control) => control.matches(":is([class*=pagin i], [class*=pager i]) :is([class*=next i], [class*=next i] > *)") || /next[-_]?page|page[-_]?next/i.test(`${control.id} ${control.getAttribute("class")}`),
  isNextNumber,
  (control) => pageNumberIn(control.getAttribute("href")) === (pageNumberIn(location.href) || 1) + 1,
  skipsRows,
];

/**
 * The control that leads to the list's next page, and which test found it. It is looked for around the rows, up to
 * where a longer list begins, whose pager it would be.
 * @param {Query} query @param {number | null} test the test that found it on the first page
 */
function pagerOf(query, test) {
  const rows = rowsMatching(query);
  const ownLength = rows.reduce((length, row) => length + squeeze(row.textContent).length, 0);
  const isOwn = (/** @type {Element} */ element) => rows.some((row) => row.contains(element) || element.contains(row));
  const isLonger = (/** @type {Element} */ list) =>
    !list.closest(FURNITURE) && !isOwn(list) && [...list.children].some((item) => cellsOf(item, null, 3).length > 2) && squeeze(list.textContent).length > 2 * ownLength;
  // A wizard's Next sends its form, and is no pager.
  const sendsForm = (/** @type {Element} */ control) =>
    control.matches("form[method=post i] :is([type=submit], button:not([type]))") && !control.closest("[class*=pagin i], [class*=pager i], nav");
  for (let scope = rows.length ? parentOf(rows[0]) : null; scope; scope = parentOf(scope)) {
    const controls = queryAll("a, button, input[type=submit], [role=button], [role=link]", scope).filter((control) => !isOwn(control) && isShown(control) && !sendsForm(control));
    const find = (/** @type {number} */ index) => controls.find((control) => PAGER_TESTS[index](control, rows.length) && canLeadOn(control));
    const found = test ?? PAGER_TESTS.findIndex((_, index) => find(index));
    const control = found < 0 ? undefined : find(found);
    if (!control) continue;
    const rivals = queryAll("tbody, ul, ol", scope).filter((list) => list.childElementCount > 1 && isShown(list) && isLonger(list));
    return rivals.length ? null : { ref: refFor(control), test: found };
  }
  return null;
}

/** The names of the usable links and buttons that stand just below the list, where a pager of an unknown kind would. @param {Query} query */
function controlsBelow(query) {
  const rows = rowsMatching(query);
  if (!rows.length) return [];
  const [last, pane] = [rows[rows.length - 1].getBoundingClientRect(), scrollerOf(rows[0])];
  const list = (parentOf(rows[0]) ?? rows[0]).getBoundingClientRect();
  const bottom = pane === document.scrollingElement ? last.bottom : Math.min(last.bottom, pane.getBoundingClientRect().bottom);
  const isBelow = (/** @type {DOMRect} */ box) => box.top >= bottom - 2 && box.top < bottom + 100 && box.left < list.right && box.right > list.left;
  const controls = queryAll("a, button, input[type=submit], input[type=button], [role=button], [role=link]").filter((control) => isBelow(control.getBoundingClientRect()));
  const isLoose = (/** @type {Element} */ control) => !rows.some((row) => row.contains(control)) && !control.closest("body > footer") && !recordOf(control);
  return controls.filter((control) => isVisible(control) && canLeadOn(control) && isLoose(control) && !isInLayer(control)).map((control) => nameOf(control).replace(/\d+/g, "#"));
}
