// Joins the API to the sandbox's host, which takes and gives JSON and carries out each call before it returns.

/**
 * @param {(message: string) => string} native
 * @param {typeof import("./api.js").createContext} createContext
 * @param {string} setup the inputs, the date, and for `compute` the earlier results
 */
export function connect(native, createContext, setup) {
  const { stringify, parse } = JSON;
  // Helpers stand between a program's line and its call.
  Object.assign(Error, { stackTraceLimit: 30 });
  /** @param {object} message */
  const ask = (message) => {
    const reply = parse(native(stringify({ ...message, stack: new Error().stack })));
    if (reply.error !== undefined) throw new Error(reply.error);
    return reply.value;
  };
  const { inputs, today, results } = parse(setup);
  const context = createContext({
    inputs,
    today,
    call: (call) => ask({ call }),
    helper: (name, ...args) => ask({ helper: { name, args } }),
    end: (kind, reason) => /** @type {never} */ (ask({ end: { kind, reason } })),
  });
  /** JSON would turn these into null, which passes for an empty field. @param {unknown} answer */
  const encoded = (answer) =>
    stringify(answer ?? null, (key, value) => {
      if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError(`${key || "the value"} came to ${value}: was it worked out from no rows?`);
      if (value instanceof Promise) throw new TypeError(`the answer's ${key || "value"} is a promise: an await is missing`);
      return value;
    });
  return {
    /** @param {unknown} program */
    async run(program) {
      if (typeof program !== "function") throw new TypeError("the program must have a function as its default export");
      return encoded(await program(context));
    },
    /** @param {string} expression */
    async compute(expression) {
      const { url, number, date, part, sum, expand } = context;
      const scope = { inputs: context.inputs, today, url, number, date, part, sum, expand, ...results };
      return encoded(new Function(...Object.keys(scope), `"use strict"; return (${expression}\n)`)(...Object.values(scope)));
    },
  };
}
