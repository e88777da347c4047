// The one script that always runs in the page's own world: nowhere else can its timers be seen.
// It notes the short timers that an input or the page's loading started, so that a debounced effect is waited for.
(() => {
  const AFTER_INPUT_MS = 1000;
  const AFTER_LOAD_MS = 500;
  /** The time by which each noted timer should have run. @type {Map<string, number>} */
  const pending = new Map();
  /** While a noted callback runs, the time until which the timers it starts count too. */
  let horizon = 0;

  /** @param {boolean} isFrame */
  const currentHorizon = (isFrame) => {
    const event = window.event;
    const isInput = event?.isTrusted && /^(pointer|mouse|click|dblclick|key|input|change|submit|focus|blur|wheel|scroll$|drop|drag)/.test(event.type);
    const isLoading = !isFrame && (document.readyState !== "complete" || event?.type === "load");
    return horizon || (isInput ? performance.now() + AFTER_INPUT_MS : isLoading ? performance.now() + AFTER_LOAD_MS : 0);
  };

  /** @param {"setTimeout" | "requestAnimationFrame"} start @param {"clearTimeout" | "cancelAnimationFrame"} cancel */
  const follow = (start, cancel) => {
    /** @type {ProxyHandler<Function>} */
    const starting = {
      apply(native, self, args) {
        const [callback, delay, ...rest] = args;
        const until = currentHorizon(start !== "setTimeout");
        const due = performance.now() + (Number(delay) || 0);
        if (typeof callback !== "function" || due > until + 1) return Reflect.apply(native, self, args);
        /** @this {unknown} @param {...unknown} values */
        function noted(...values) {
          pending.delete(start + id);
          horizon = until;
          try {
            return callback.apply(this, values);
          } finally {
            horizon = 0;
          }
        }
        const id = Reflect.apply(native, self, [noted, delay, ...rest]);
        pending.set(start + id, due + 100);
        return id;
      },
    };
    /** @type {ProxyHandler<Function>} */
    const cancelling = { apply: (native, self, args) => (pending.delete(start + args[0]), Reflect.apply(native, self, args)) };
    Object.assign(window, { [start]: new Proxy(window[start], starting), [cancel]: new Proxy(window[cancel], cancelling) });
  };
  follow("setTimeout", "clearTimeout");
  follow("requestAnimationFrame", "cancelAnimationFrame");

  addEventListener("autobrowse:input", () => (horizon = performance.now() + AFTER_INPUT_MS));
  addEventListener("autobrowse:input-end", () => (horizon = 0));
  addEventListener("autobrowse:timers", (event) => {
    if ([...pending.values()].some((limit) => limit > performance.now())) event.preventDefault();
  });
})();
