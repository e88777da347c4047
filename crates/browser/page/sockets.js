// Runs in the page's own world while writes are held: the protocol cannot pause a WebSocket message.
// Each message waits here until the executor releases it.
(() => {
  const world = /** @type {Window & {autobrowseSocket?: (message: string) => void}} */ (window);
  /** @type {Map<number, () => void>} */
  const waiting = new Map();
  let count = 0;
  WebSocket.prototype.send = new Proxy(WebSocket.prototype.send, {
    apply(native, socket, args) {
      if (socket.readyState !== WebSocket.OPEN) return Reflect.apply(native, socket, args);
      waiting.set(++count, () => Reflect.apply(native, socket, args));
      world.autobrowseSocket?.(JSON.stringify({ id: count, url: socket.url, body: String(args[0]) }));
    },
  });
  addEventListener("autobrowse:send", (event) => {
    const id = /** @type {CustomEvent<number>} */ (event).detail;
    waiting.get(id)?.();
    waiting.delete(id);
  });
})();
