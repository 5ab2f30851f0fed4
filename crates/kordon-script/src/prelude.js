// All that a script has beside the language: `tools` and `console`.
// This is convenience only. Every limit is enforced where a script cannot tamper with it.
(call, print, catalog, outputBytes) => {
  const { parse, stringify, rawJSON } = JSON;

  // An integer that a number cannot hold is read as a BigInt, and written digit for digit.
  const exact = (_, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source)
      ? BigInt(source)
      : value;
  JSON.parse = (text, reviver) => parse(text, reviver ?? (/\d{16}/.test(text) ? exact : undefined));
  BigInt.prototype.toJSON = function () {
    return rawJSON(String(this));
  };

  // From 1e21 on, a number is written with an exponent and no longer passes for exact.
  const unrounded = (key, value) => {
    if (Number.isInteger(value) && !Number.isSafeInteger(value) && Math.abs(value) < 1e21) {
      throw new RangeError(`"${key}" may have been rounded: use a BigInt, such as 123n`);
    }
    return value;
  };

  const listed = (_, value) =>
    value instanceof Map ? Object.fromEntries(value) : value instanceof Set ? [...value] : value;
  const show = (value) =>
    typeof value === "object" && !(value instanceof Error) ? stringify(value, listed) : String(value);
  const log = (...values) =>
    print(values.map(show).join(" ").slice(0, outputBytes + 1).toWellFormed());
  globalThis.console = { log, info: log, warn: log, error: log, debug: log };

  const waiting = new Map();
  let nextId = 0;
  const invoke = async (position, name, args = {}) => {
    const text = stringify(args, unrounded);
    if (!text?.startsWith("{")) throw new TypeError(`${name} takes one object of arguments`);
    // Made now, while the stack still shows the caller.
    const failure = new Error();
    const answer = await new Promise((resolve) => {
      waiting.set(nextId, resolve);
      call(nextId++, position, text);
    });
    if (answer.isError) throw Object.assign(failure, { message: `${name}: ${answer.text}` });
    try {
      return JSON.parse(answer.text);
    } catch (error) {
      if (error instanceof SyntaxError) return answer.text;
      throw error;
    }
  };

  // Names the missing thing, where the language would only say "not a function".
  const namespace = (kind) =>
    new Proxy(Object.create(null), {
      get(members, name) {
        const isProbe = typeof name === "symbol" || name === "then" || name === "toJSON";
        if (name in members || isProbe) return members[name];
        throw new ReferenceError(`there is no ${kind} named "${name}"`);
      },
    });
  const tools = (globalThis.tools = namespace("server"));
  catalog.forEach(([server, tool], position) => {
    if (!(server in tools)) tools[server] = namespace(`tool of ${server}`);
    tools[server][tool] = (args) => invoke(position, `${server}.${tool}`, args);
  });

  return {
    async start(body) {
      const value = await body();
      if (value !== undefined) log(value);
    },
    settle(id, text, isError) {
      waiting.get(id)({ text, isError });
      waiting.delete(id);
    },
  };
};
