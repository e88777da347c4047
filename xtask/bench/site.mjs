import { readFile } from "node:fs/promises";
import { extname, join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import * as pages from "./pages.mjs";
import { serveOnLoopback } from "./server.mjs";

/** Debian's python3-doc. */
const PYTHON_DOCS = "/usr/share/doc/python3/html";
const SUGGESTION_DELAY_MS = 300;
const FLOW_CONSTANTS = {
  last: "Example",
  email: "someone@example.com",
  size: "Large",
  street: "Market Street",
  picked: "yes",
  number: "12",
  notes: "Near the bus stop",
  agree: "on",
};
/** @type {Record<string, string>} */
const CONTENT_TYPES = { ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml" };

/** @typedef {Awaited<ReturnType<typeof serveSite>>} Site */

/** @param {string} name */
export const referenceFor = (name) => `R-${Buffer.from(name).reduce((hash, byte) => (hash * 31 + byte) % 899_981, 0)}`;

/** The pages that every contestant works on, and the record of what each really did. */
export async function serveSite() {
  /** @type {string[]} */
  let work = [];

  /** @type {Record<string, (fields: URLSearchParams, isKnown: boolean) => string | Promise<string>>} */
  const routes = {
    "/": pages.aboutPage,
    "/place": pages.placePage,
    "/streets": () => sleep(SUGGESTION_DELAY_MS, JSON.stringify(["Market Street", "Market Square"])),
    "/review": pages.reviewPage,
    "/send": (fields) => {
      const isWhole = Object.entries(FLOW_CONSTANTS).every(([name, value]) => fields.get(name) === value);
      work.push(isWhole ? `${fields.get("first")}` : `a wrong form: ${fields}`);
      return pages.receiptPage(referenceFor(`${fields.get("first")}`));
    },
    "/note": pages.notePage,
    "/save": (fields) => {
      work.push([fields.get("note"), fields.get("clicks")].filter(Boolean).join(" "));
      return pages.receiptPage(referenceFor(`${fields.get("note")}`));
    },
    "/visit": (_, isKnown) => {
      work.push(isKnown ? "known visitor" : "new visitor");
      return pages.aboutPage();
    },
    "/table": (fields) => pages.tablePage(Number(fields.get("rows"))),
    "/frames": (fields) => pages.framesPage(Number(fields.get("count")), server.origin.replace("127.0.0.1", "localhost")),
    "/frame": (fields) => pages.page("Frame", `<button>Button of frame ${fields.get("number")}.</button>`),
  };

  /** @param {string} path */
  async function documentation(path) {
    const file = await readFile(join(PYTHON_DOCS, path));
    return path.endsWith(".html") ? file.toString().replace("</body>", `<p>${pages.LAST_WORDS}</p></body>`) : file;
  }

  const server = await serveOnLoopback(async (request, response) => {
    try {
      const { pathname, search } = new URL(request.url ?? "/", "http://127.0.0.1");
      const fields = new URLSearchParams(request.method === "POST" ? await text(request) : search);
      const body = await (routes[pathname]?.(fields, !!request.headers.cookie) ?? documentation(pathname));
      if (pathname === "/visit") response.setHeader("set-cookie", "known=yes");
      response.writeHead(200, { "content-type": CONTENT_TYPES[extname(pathname)] ?? "text/html; charset=utf-8" });
      response.end(body);
    } catch {
      response.writeHead(404).end();
    }
  });

  return {
    close: server.close,
    /** @param {string} path */
    url: (path) => server.origin + path,

    /**
     * Rejects unless `act` makes the site receive exactly this work, each piece once, in any order.
     * @template T
     * @param {string[]} expected
     * @param {() => Promise<T>} act
     */
    async confirming(expected, act) {
      work = [];
      const result = await act();
      if (work.toSorted().join("\n") !== expected.toSorted().join("\n")) {
        throw new Error(`the site wanted ${expected.length} and received ${work.length}: ${work.slice(0, 8).join("; ")}`);
      }
      return result;
    },
  };
}
