/** What may differ between a direct result and a relayed one. Everything else must be equal. */

import { asObject } from "../fixture/rpc.ts";
import type { Workspace } from "./workspace.ts";

/** `everything` offers these only to some clients, and a gateway is a client of its own. */
const CONDITIONAL = /^(get-roots-list|trigger-.*(elicitation|sampling).*|simulate-research-query)$/;

const without = (value: unknown, ...keys: string[]) =>
  Object.fromEntries(Object.entries(asObject(value)).filter(([key]) => !keys.includes(key)));

/** Kordon's label on a server's question, however deep in quoted JSON. */
const ASKER = /The server \\+"[\w-]+\\+" asks: /g;

/** Drops what the 2026-07-28 envelope and Kordon add to a result, and the name of the scratch folder. */
export function comparable(result: object, workspace: Workspace): unknown {
  const _meta = without(asObject(result)._meta, "io.modelcontextprotocol/serverInfo");
  const bare = { ...without(result, "resultType", "ttlMs", "cacheScope"), _meta };
  const text = JSON.stringify(bare).replaceAll(workspace.path, "WORKSPACE").replace(ASKER, "");
  // The time server answers with the date, which may turn during a run.
  return JSON.parse(text.replace(/\d{4}-\d\d-\d\d(?=T)|\w+day\b/g, "DATE"));
}

/** One server's entries in a list, under its own names. */
export const own = <T extends { name: string }>(entries: T[], prefix: string) =>
  entries
    .filter(({ name }) => name.startsWith(prefix))
    .map((entry) => ({ ...entry, name: entry.name.slice(prefix.length) }))
    .filter(({ name }) => !CONDITIONAL.test(name));

/** Only 2025-11-25 defines a tool's `execution`, so clients of the later era do not keep it. */
export const withoutExecution = (tool: object) => without(tool, "execution");
