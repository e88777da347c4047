import { once } from "node:events";
import { createServer } from "node:http";

/** @param {import("node:http").RequestListener} respond */
export async function serveOnLoopback(respond) {
  const server = createServer(respond);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return {
    origin: `http://127.0.0.1:${port}`,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
