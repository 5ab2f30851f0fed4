// All that a script has beside the language: `tools` and `console`.
// This is convenience only. Every limit is enforced where a script cannot tamper with it.

/** @typedef {(key: string, value: unknown, context: {source: string}) => unknown} Reviver */
/** @typedef {{text: string, isError: boolean}} Answer */

/**
 * @param {(id: number, position: number, text: string) => void} call
 * @param {(line: string) => void} print
 * @param {[server: string, tool: string][]} catalog
 * @param {number} outputBytes
 */
(call, print, catalog, outputBytes) => {
  /** @type {{parse: (text: string, reviver?: Reviver) => unknown, rawJSON: (text: string) => unknown}} */
  const { parse, rawJSON } = /** @type {never} */ (JSON);
  const { stringify } = JSON;

  /**
   * An integer that a number cannot hold is read as a BigInt, and written digit for digit.
   * @type {Reviver}
   */
  const exact = (_, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source)
      ? BigInt(source)
      : value;
  /** @type {typeof parse} */
  const parseExactly = (text, reviver) =>
    parse(text, reviver ?? (/\d{16}/.test(text) ? exact : undefined));
  Object.assign(JSON, { parse: parseExactly });
  Object.assign(BigInt.prototype, {
    toJSON() {
      return rawJSON(String(this));
    },
  });

  /**
   * From 1e21 on, a number is written with an exponent and no longer passes for exact.
   * @type {(key: string, value: unknown) => unknown}
   */
  const unrounded = (key, value) => {
    if (Number.isInteger(value) && !Number.isSafeInteger(value) && Math.abs(Number(value)) < 1e21) {
      throw new RangeError(`"${key}" may have been rounded: use a BigInt, such as 123n`);
    }
    return value;
  };

  /** @type {(key: string, value: unknown) => unknown} */
  const listed = (_, value) =>
    value instanceof Map ? Object.fromEntries(value) : value instanceof Set ? [...value] : value;
  /** @type {(value: unknown) => string} */
  const show = (value) =>
    typeof value === "object" && !(value instanceof Error) ? stringify(value, listed) : String(value);
  /** @type {(...values: unknown[]) => void} */
  const log = (...values) =>
    print(values.map(show).join(" ").slice(0, outputBytes + 1).toWellFormed());

  /** @type {Map<number, (answer: Answer) => void>} */
  const waiting = new Map();
  let nextId = 0;
  /** @type {(position: number, name: string, args: unknown) => Promise<unknown>} */
  const invoke = async (position, name, args = {}) => {
    const text = stringify(args, unrounded);
    if (!text?.startsWith("{")) throw new TypeError(`${name} takes one object of arguments`);
    // Made now, while the stack still shows the caller.
    const failure = new Error();
    /** @type {Answer} */
    const answer = await new Promise((resolve) => {
      waiting.set(nextId, resolve);
      call(nextId++, position, text);
    });
    if (answer.isError) throw Object.assign(failure, { message: `${name}: ${answer.text}` });
    try {
      return parseExactly(answer.text);
    } catch (error) {
      if (error instanceof SyntaxError) return answer.text;
      throw error;
    }
  };

  /**
   * Names the missing thing, where the language would only say "not a function".
   * @type {<T>(kind: string) => Record<string, T>}
   */
  const namespace = (kind) =>
    new Proxy(Object.create(null), {
      get(members, name) {
        const isProbe = typeof name === "symbol" || name === "then" || name === "toJSON";
        if (name in members || isProbe) return members[name];
        throw new ReferenceError(`there is no ${kind} named "${name}"`);
      },
    });
  /** @type {Record<string, Record<string, (args: unknown) => Promise<unknown>>>} */
  const tools = namespace("server");
  catalog.forEach(([server, tool], position) => {
    const members = (server in tools && tools[server]) || namespace(`tool of ${server}`);
    members[tool] = (args) => invoke(position, `${server}.${tool}`, args);
    tools[server] = members;
  });
  Object.assign(globalThis, { tools, console: { log, info: log, warn: log, error: log, debug: log } });

  return {
    /** @param {() => Promise<unknown>} body */
    async start(body) {
      const value = await body();
      if (value !== undefined) log(value);
    },
    /** @type {(id: number, text: string, isError: boolean) => void} */
    settle(id, text, isError) {
      waiting.get(id)?.({ text, isError });
      waiting.delete(id);
    },
  };
};
