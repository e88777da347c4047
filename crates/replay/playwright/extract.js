// Reads a whole list, over all its pages and scrolling, or fails.

import { holds, missing, showsWords, valueAt } from "./conditions.js";
import { click } from "./input.js";
import { NotYet, patiently } from "./session.js";
import { spelled } from "./targets.js";
import { readNumber } from "./text.js";

/**
 * @typedef {import("./session.js").Session} Session
 * @typedef {import("../../skill/skill").Row} Row
 * @typedef {{next?: Query, limit?: number, onePage?: boolean, empty?: import("./conditions.js").Condition, total?: Partial<Label>,
 *   knownEnds: import("./values.js").Skill["listEnds"]}} ListOptions
 */

/** A field of the runtime's own. By it, pages differ even where the fields that were asked for do not. */
const WHOLE_TEXT = "\u0000";
const MOST_PAGES = 1000;

/** @param {Row[]} rows @param {Row[]} start */
function beginsWith(rows, start) {
  return start.every((row, index) => JSON.stringify(row) === JSON.stringify(rows[index]));
}

class ListReader {
  /** Which of the page script's tests found the pager on the first page. @type {number | null} */
  pagerTest = null;

  /** @param {Session} session @param {Query} query @param {Record<string, Rule>} fields @param {ListOptions} options */
  constructor(session, query, fields, options) {
    this.session = session;
    this.query = query;
    this.fields = { ...fields, [WHOLE_TEXT]: { selector: "", read: { kind: "text" } } };
    this.options = options;
    this.list = { frame: session.page.mainFrame(), brief: spelled(query) };
  }

  /** The rows that are drawn now, in whichever frame has them. @returns {Promise<{values: Row[], places: number[][], isWindowed: boolean}>} */
  async drawn() {
    const { session, list } = this;
    const all = await session.inFrames(async ({ frame }) => ({ frame, ...(await session.ask({ ...list, frame }, "extractRows", this.query, this.fields)) }));
    const [found = all[0], other] = all.filter(({ values }) => values.length);
    if (other) throw new Error(`several frames have rows that match ${list.brief}`);
    list.frame = found.frame;
    return found;
  }

  /** The rows of the open page. A windowed list is scrolled through, and its rows are joined by their places. */
  async rowsOfPage() {
    let drawn = await this.drawn();
    if (!drawn.places.length) return drawn.values;
    /** @type {Map<string, {place: number[], row: Row}>} */
    const placed = new Map();
    const { isWindowed } = drawn;
    if (isWindowed && (await this.scroll("start"))) drawn = await this.drawn();
    for (;;) {
      const { values, places } = drawn;
      if (places.length !== values.length) throw new Error(`the rows of ${this.list.brief} lost their places while it was scrolled`);
      values.forEach((row, index) => {
        const known = Object.entries(placed.get(String(places[index]))?.row ?? {}).filter(([, value]) => value);
        placed.set(String(places[index]), { place: places[index], row: { ...row, ...Object.fromEntries(known) } });
      });
      if (!isWindowed || placed.size >= (this.options.limit ?? Infinity) || !(await this.scroll("on"))) break;
      drawn = await this.drawn();
    }
    return [...placed.values()].sort((a, b) => a.place[0] - b.place[0] || a.place[1] - b.place[1]).map(({ row }) => row);
  }

  /** @param {"start" | "on" | "end"} where */
  async scroll(where) {
    const hasMoved = await this.session.ask(this.list, "scrollList", this.query, where);
    if (hasMoved) await this.session.settle();
    return hasMoved;
  }

  /** The number of rows that the page states, if it does. */
  async statedTotal() {
    if (!this.options.total) return null;
    try {
      return readNumber(await valueAt(this.session, this.options.total), this.session.language);
    } catch (error) {
      if (error instanceof NotYet && error.kind === "absent") return null;
      throw error;
    }
  }

  /** Whether the page says that the list is empty. It may say so in a row. @param {Row[]} rows */
  async isEmpty(rows) {
    const { empty } = this.options;
    const isNotice = (/** @type {Row} */ row) => (empty?.text ? showsWords(row[WHOLE_TEXT] ?? "", empty.text) : Object.values(row).includes(null));
    if (rows.length > 1 || !rows.every(isNotice)) return false;
    return !!empty && (await holds(this.session, empty));
  }

  requireNoFailure() {
    const { failedRead } = this.session.traffic;
    if (failedRead) throw new Error(`the list may not be whole: ${failedRead}`);
  }

  /** The control that leads to more rows. @returns {Promise<import("./session.js").Handle | null>} */
  async pager() {
    const { session, list, options } = this;
    if (options.next) {
      // A pager is often drawn both above and below its list.
      const [ref] = await session.ask(list, "usableControls", options.next);
      return ref === undefined ? null : { frame: list.frame, ref, brief: spelled(options.next) };
    }
    const found = await session.ask(list, "pagerOf", this.query, this.pagerTest);
    this.pagerTest = found?.test ?? this.pagerTest;
    return found && { frame: list.frame, ref: found.ref, brief: "the list's pager" };
  }

  /** What the list shows after it was led on, or null at its end. @param {Row[]} shown */
  async following(shown) {
    const { session } = this;
    const isNew = (/** @type {Row[]} */ rows) => rows.length > 0 && !beginsWith(shown, rows);
    session.traffic.failedRead = null;
    const hasPager = await patiently(async () => {
      const control = await this.pager();
      if (control) await click(session, control);
      return !!control;
    });
    if (!hasPager) {
      // An endless list brings more when its end comes into sight.
      const rows = (await this.scroll("end")) ? await patiently(() => this.rowsOfPage()) : [];
      this.requireNoFailure();
      return rows.length > shown.length ? rows : null;
    }
    return patiently(async () => {
      await session.settle();
      this.requireNoFailure();
      const rows = await this.rowsOfPage();
      if (await this.isEmpty(rows)) return null;
      if (isNew(rows)) return rows;
      // "Load more" may find nothing more, and take itself away.
      if (rows.length === shown.length && !(await this.pager()) && (await this.isAtEnd())) return null;
      throw await missing(session, `the next page of ${this.list.brief} did not come`);
    });
  }

  /** What identifies the record of each of these rows. @param {Row[]} rows @returns {Promise<(string | null)[]>} */
  async records(rows) {
    const records = await this.session.ask(this.list, "recordsOf", this.query);
    return records.length === rows.length ? records : [];
  }

  /** A pager also hides itself while it works, so it must stay away. */
  async isAtEnd() {
    const before = (await this.drawn()).values;
    await this.session.page.waitForTimeout(1000);
    return !this.session.traffic.awaited() && !(await this.pager()) && beginsWith(before, (await this.drawn()).values);
  }

  /** A control that is new below a list which is no shorter may be a pager of an unknown kind. @param {number} count */
  async requireKnownEnd(count) {
    const { knownEnds } = this.options;
    const found = await this.session.ask(this.list, "controlsBelow", this.query);
    const isKnown = knownEnds.some(({ rows, controls }) => count < rows || found.length <= controls.length);
    if (knownEnds.length && !isKnown) throw new Error(`${JSON.stringify(found)} stands below the list, and may lead to more rows. Name the pager with \`next\``);
  }

  async read() {
    const { limit = Infinity, onePage } = this.options;
    const { first, total } = await patiently(async () => {
      await this.session.settle();
      const [rows, total] = [await this.session.whenStill(() => this.rowsOfPage()), await this.statedTotal()];
      const isEmpty = (total === 0 && rows.length < 2) || (await this.isEmpty(rows));
      if (!isEmpty && !rows.length) throw await missing(this.session, `no rows match ${this.list.brief}, and nothing says that the list is empty`);
      if (isEmpty) this.requireNoFailure();
      return { first: isEmpty ? [] : rows, total };
    });
    const pages = [first];
    const firstRecords = first.length && !onePage ? await this.records(first) : [];
    const met = new Set(firstRecords);
    let shown = first;
    while (first.length && !onePage && pages.flat().length < limit) {
      const rows = await this.following(shown);
      if (!rows) break;
      const records = await this.records(rows);
      // "Load more" keeps the earlier rows on the page, and pinned rows head every page.
      const pinned = Math.max(0, records.findIndex((record, index) => record === null || record !== firstRecords[index]));
      const kept = beginsWith(rows, shown) ? shown.length : pinned;
      const added = rows.slice(kept);
      if (pages.some((page) => page.length === added.length && beginsWith(page, added))) throw new Error("the list's pager leads back to a page that was read");
      if (records.slice(kept).some((record) => record !== null && met.has(record))) throw new Error("the next page repeats rows of earlier pages, so the site's order shifts. Sort the list first");
      records.forEach((record) => met.add(record));
      shown = rows;
      if (pages.push(added) > MOST_PAGES) throw new Error(`the list has more than ${MOST_PAGES} pages`);
    }
    const rows = pages.flat().slice(0, limit);
    if (total !== null && !onePage && rows.length !== Math.min(total, limit)) throw new Error(`the site counts ${total} rows, but ${rows.length} were read`);
    if (total === null && !onePage && pages.length === 1 && rows.length && rows.length < limit) await this.requireKnownEnd(rows.length);
    return rows.map((row) => Object.fromEntries(Object.entries(row).filter(([name]) => name !== WHOLE_TEXT)));
  }
}

/** @param {Session} session @param {Query} query @param {Record<string, Rule>} fields @param {ListOptions} options */
export function extract(session, query, fields, options) {
  return new ListReader(session, query, fields, options).read();
}
