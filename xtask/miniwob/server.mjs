import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { text } from "node:stream/consumers";
import { episodeScript } from "./episode-script.mjs";

/** @type {Record<string, string>} */
const CONTENT_TYPES = {
  ".css": "text/css",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".png": "image/png",
  ".svg": "image/svg+xml",
};

/** @typedef {Awaited<ReturnType<typeof serveMiniwob>>} Server */

/** @param {string} htmlDir */
export async function serveMiniwob(htmlDir) {
  /** @type {Map<string, number>} */
  const rewards = new Map();

  /** @param {URL} url */
  async function contentOf(url) {
    const file = await readFile(join(htmlDir, url.pathname));
    const seed = url.searchParams.get("seed");
    if (seed === null) return file;
    const script = episodeScript(Number(seed), url.pathname + url.search);
    return file.toString().replace("</head>", `${script}</head>`);
  }

  const server = createServer(async (request, response) => {
    try {
      const url = new URL(request.url ?? "/", "http://127.0.0.1");
      if (request.method === "POST") {
        rewards.set(url.pathname + url.search, Number(await text(request)));
        response.writeHead(204).end();
        return;
      }
      const content = await contentOf(url);
      const type = CONTENT_TYPES[extname(url.pathname)] ?? "application/octet-stream";
      response.writeHead(200, { "content-type": type }).end(content);
    } catch {
      response.writeHead(404).end();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());

  return {
    /** @param {string} task @param {number} seed */
    episode(task, seed) {
      const path = `/miniwob/${task}.html?seed=${seed}`;
      return { url: `http://127.0.0.1:${port}${path}`, reward: () => rewards.get(path) };
    },
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
