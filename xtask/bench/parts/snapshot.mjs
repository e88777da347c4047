import { join } from "node:path";
import { confirmHas, contest, OURS, timed } from "../contest.mjs";
import { evaluate, Floor, FLOOR, ourFlags } from "../floor.mjs";
import { connectMcp } from "../mcp.mjs";
import { LAST_WORDS } from "../pages.mjs";
import { Peer, requirePeer } from "../peers.mjs";
import { Product } from "../product.mjs";
import { BROWSERS, peerModules, repeats } from "../settings.mjs";
import { comparisonRows, comparisonTable, ownRow } from "../table.mjs";

/** `browse` takes over 10 s on the larger two, or times out. */
const PAGES = [
  { label: "functions.html", path: "/library/functions.html", suitsBrowse: true },
  { label: "stdtypes.html", path: "/library/stdtypes.html", suitsBrowse: false },
  { label: "5,000 rows", path: "/table?rows=5000", suitsBrowse: false },
];

/** @typedef {{open: (url: string) => Promise<unknown>, snapshot: () => Promise<string>}} Reader */

/** @param {Product["browse"]} send @param {string[]} options @returns {Reader} */
function commandLineReader(send, ...options) {
  return { open: (url) => send(["open", url]), snapshot: async () => (await send(["snapshot", ...options])).stdout };
}

/** @param {Peer} peer */
async function playwrightPage(peer) {
  const browser = await requirePeer("playwright-core").chromium.launch({ executablePath: peer.executable, env: peer.env });
  peer.onClose(() => browser.close());
  return browser.newPage();
}

/** @type {Record<string, (peer: Peer) => Promise<Reader>>} */
const PEER_READERS = {
  browse: async (peer) => commandLineReader(peer.browse.bind(peer), "--compact"),
  "agent-browser": async (peer) => commandLineReader(peer.agentBrowser.bind(peer)),
  "Playwright MCP": async (peer) => {
    const options = ["--headless", "--isolated", "--executable-path", peer.executable];
    const call = await connectMcp(peer, join(peerModules, ".bin/playwright-mcp"), options);
    return { open: (url) => call("browser_navigate", { url }), snapshot: () => call("browser_snapshot", {}) };
  },
  "playwright-core (no refs)": async (peer) => {
    const page = await playwrightPage(peer);
    return { open: (url) => page.goto(url), snapshot: () => page.locator("body").ariaSnapshot() };
  },
};

/** Runs in the page: reads only the styles that tell shown text from hidden, and controls from plain elements. */
function readStyles() {
  let read = 0;
  for (const element of document.body.querySelectorAll("*")) {
    const { display, opacity, visibility, color, fontSize, cursor } = getComputedStyle(element);
    read += Number(!!(display && opacity && visibility && color && fontSize && cursor));
  }
  return read;
}

/** Runs in the page. */
function whatIsVisible() {
  const links = [...document.querySelectorAll("a[href]")].filter(
    (link) => link instanceof HTMLElement && link.checkVisibility({ visibilityProperty: true }) && link.innerText.trim(),
  );
  return { text: document.body.innerText, links: links.length };
}

/**
 * The page's words that the snapshot has less often than the page.
 * @param {string} visibleText
 * @param {string} snapshotText
 */
function lostWords(visibleText, snapshotText) {
  /** @param {string} text */
  const wordsOf = (text) => text.match(/[\p{L}\p{N}]+/gu) ?? [];
  /** @type {Map<string, number>} */
  const unclaimed = new Map();
  for (const word of wordsOf(snapshotText)) unclaimed.set(word, (unclaimed.get(word) ?? 0) + 1);
  return wordsOf(visibleText).filter((word) => {
    const left = unclaimed.get(word) ?? 0;
    unclaimed.set(word, left - 1);
    return left <= 0;
  });
}

/** @param {string} label @param {{text: string, links: number}} visible @param {string} snapshotText */
function lossRows(label, visible, snapshotText) {
  // A link may be only a part of a word, as in "<a>generator</a>s".
  const rejoined = [...snapshotText.matchAll(/(\p{L}+)" @e\d+ (\p{L}{1,2})\b/gu)].map(([, start, end]) => start + end);
  const words = lostWords(visible.text, `${snapshotText} ${rejoined.join(" ")}`);
  if (words.length > 0) console.error(`Lost from ${label}: ${words.slice(0, 40).join(" ")}`);
  const links = snapshotText.match(/link (?:"(?:(?!@e\d).)*?" )?@e\d+/g)?.length ?? 0;
  return [
    ownRow(`${label}, visible words lost`, words.length, "none", (lost) => lost === 0),
    ownRow(`${label}, visible links lost`, Math.max(0, visible.links - links), "none", (lost) => lost === 0),
  ];
}

/** @param {import("../site.mjs").Site} site */
export async function snapshot(site) {
  const { countTokens } = requirePeer("gpt-tokenizer/encoding/o200k_base");
  const product = new Product();
  const ours = commandLineReader(product.browse.bind(product), "--full");
  /** @type {{name: string, browser?: import("../settings.mjs").Browser, reader: Reader}[]} */
  const entrants = [{ name: OURS, reader: ours }];
  for (const [name, start] of Object.entries(PEER_READERS)) {
    for (const browser of BROWSERS) entrants.push({ name, browser, reader: await start(new Peer(browser)) });
  }
  const floor = new Floor(await ourFlags());
  const witness = await playwrightPage(new Peer("same"));

  const rows = [];
  for (const { label, path, suitsBrowse } of PAGES) {
    const url = site.url(path);
    const contestants = entrants
      .filter(({ name }) => suitsBrowse || name !== "browse")
      .map(({ name, browser, reader }) => {
        /** @type {Promise<unknown> | undefined} */
        let opened;
        async function trial() {
          await (opened ??= reader.open(url));
          const { ms, value } = await timed(reader.snapshot);
          confirmHas(value, LAST_WORDS);
          return { ms, tokens: countTokens(value) };
        }
        return { name, browser, trial };
      });
    const tab = await floor.open(url);
    const bare = async () => ({ ms: (await timed(() => evaluate(tab, `(${readStyles})()`))).ms, tokens: NaN });
    const results = await contest([...contestants, { name: FLOOR, browser: "same", trial: bare }], repeats);
    const goal = (/** @type {import("../table.mjs").Goal} */ ofPeers) => (/** @type {string} */ name) => (name === FLOOR ? {} : ofPeers);
    await witness.goto(url);
    rows.push(
      ...comparisonRows(`${label}, ms`, results, "ms", goal({ full: 5, same: 5 })),
      ...comparisonRows(`${label}, tokens`, results.slice(0, -1), "tokens", goal({ same: 2 })),
      ...lossRows(label, await witness.evaluate(whatIsVisible), await ours.snapshot()),
    );
  }
  return `A whole-page snapshot of an open page; tokens are o200k. Command-line tools, ours too, pay for a process each time,
and the Playwrights do not. \`browse\` is too slow for the larger two pages. Medians of ${repeats}.

${comparisonTable(rows)}`;
}
