import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Product } from "./product.mjs";
import { Sandbox } from "./sandbox.mjs";
import { executableOf } from "./settings.mjs";
import { flowSteps } from "./tasks.mjs";

export const FLOOR = "the floor";

/** @typedef {(method: string, params?: object) => Promise<any>} Call */
/** @typedef {{call: Call, loaded: () => Promise<unknown>, close: () => void}} Tab */

/** The flags that we start a browser with, as a program in the browser's place receives them. */
export async function ourFlags() {
  const product = new Product();
  const noted = join(product.folder, "flags");
  product.env.CHROME_PATH = product.write("browser", `#!/bin/sh\nprintf '%s\\n' "$@" > '${noted}'\n`, 0o755);
  await product.command("doctor").catch(() => {});
  return readFileSync(noted, "utf8").split("\n").filter((flag) => flag && !flag.startsWith("--user-data-dir"));
}

/** The bare protocol on our browser and flags: no process of its own, no checks, no policy and no record. */
export class Floor extends Sandbox {
  #lastId = 0;
  /** Who waits for a reply, by its id, or for a tab's next load, by its session. @type {Map<number | string, (value: any) => void>} */
  #waiting = new Map();
  #requests;

  /** @param {string[]} flags */
  constructor(flags) {
    super();
    const browser = spawn(executableOf("same"), [...flags, `--user-data-dir=${this.folder}`], {
      cwd: this.folder,
      env: this.env,
      stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
    });
    this.#requests = /** @type {import("node:stream").Writable} */ (browser.stdio[3]);
    // The browser exits when its pipe closes.
    this.onClose(async () => this.#requests.end() && once(browser, "exit"));
    let rest = "";
    browser.stdio[4]?.on("data", (chunk) => {
      const messages = (rest + chunk).split("\0");
      rest = messages.pop() ?? "";
      for (const { id, method, sessionId, result } of messages.map((message) => JSON.parse(message))) {
        if (id || method === "Page.loadEventFired") this.#waiting.get(id ?? sessionId)?.(result);
      }
    });
  }

  /** @param {string} method @param {object} [params] @param {string} [sessionId] @returns {Promise<any>} */
  #call(method, params, sessionId) {
    this.#requests.write(`${JSON.stringify({ id: ++this.#lastId, method, params, sessionId })}\0`);
    return new Promise((resolve) => this.#waiting.set(this.#lastId, resolve));
  }

  /** A tab in a new context. @param {string} url @returns {Promise<Tab>} */
  async open(url) {
    const { browserContextId } = await this.#call("Target.createBrowserContext");
    const size = { width: 1280, height: 800 };
    const { targetId } = await this.#call("Target.createTarget", { url: "about:blank", browserContextId, ...size });
    const { sessionId } = await this.#call("Target.attachToTarget", { targetId, flatten: true });
    /** @type {Tab} */
    const tab = {
      call: (method, params) => this.#call(method, params, sessionId),
      loaded: () => new Promise((resolve) => this.#waiting.set(sessionId, resolve)),
      close: () => this.#call("Target.disposeBrowserContext", { browserContextId }),
    };
    await tab.call("Page.enable");
    await Promise.all([tab.loaded(), tab.call("Page.navigate", { url })]);
    return tab;
  }

  /** The flow, in a context of its own. @param {string} url @param {string} name */
  async flow(url, name) {
    const tab = await this.open(url);
    let loaded;
    for (const [action, selector, text] of flowSteps(name)) {
      const element = `document.querySelector("${selector}")`;
      if (action === "fill") {
        await evaluate(tab, `${element}.focus()`);
        await tab.call("Input.insertText", { text });
      } else if (action === "select") {
        await evaluate(tab, `${element}.value = "${text}"`);
      } else if (action === "click") {
        const { x, y } = await evaluate(tab, `${element}.getBoundingClientRect().toJSON()`);
        const press = { x: x + 5, y: y + 5, button: "left", clickCount: 1 };
        loaded = tab.loaded();
        await Promise.all(["mousePressed", "mouseReleased"].map((type) => tab.call("Input.dispatchMouseEvent", { type, ...press })));
      } else if (selector === "#option0") {
        await evaluate(tab, "new Promise((shown) => new MutationObserver(() => shown()).observe(list, { childList: true }))");
      } else await loaded;
    }
    const reference = await evaluate(tab, "reference.textContent");
    tab.close();
    return reference;
  }
}

/** @param {Tab} tab @param {string} expression */
export async function evaluate(tab, expression) {
  return (await tab.call("Runtime.evaluate", { expression, returnByValue: true, awaitPromise: true })).result.value;
}
