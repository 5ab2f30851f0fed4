/** Times each page over a long audit log: `.ci/run console_scale [CALLS]`. */

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Home } from "./home.ts";

const CALLS = Number(process.argv[2] ?? 1_000_000);
const DAY = 86_400_000;
const ROUNDS = 10;
const HASH = "0123456789abcdef".repeat(4);

const idOf = (journal: number) => journal.toString(16).padStart(12, "0");

/** A closed journal, with a decision and an outcome for each call. Only `audit verify` would see that it is made up. */
function journal(number: number, calls: number, from: number, span: number, people: number): string {
  const lines: string[] = [];
  const add = (record: object) => {
    const time = new Date(from + (span * lines.length) / (2 * calls + 2)).toISOString();
    return lines.push(`${JSON.stringify({ seq: lines.length + 1, time, ...record, hash: HASH })}\n`);
  };
  add({ kind: "open", format: 1, journal: idOf(number) });
  for (let n = 0; n < calls; n++) {
    const identity = `user-${(number + (n >> 4)) % people}`;
    const [tool, effect] = n % 5 === 0 ? ["send_message", "send"] : ["read_message", "read"];
    const to = `person-${(n * 7919) % 10_007}@example.com`;
    const who = { identity, client: "agent", session: `${identity}/agent` };
    const what = { method: "tools/call", server: "mail", tool, definition: HASH, arguments: { to, body: `Text ${n}` } };
    const verdict = n % 97 === 96 ? "deny" : "allow";
    const call = add({ kind: "decision", ...who, ...what, verdict, rule: "profile.read", effect, targets: [`recipient ${to}`] });
    if (verdict === "allow") add({ kind: "outcome", call, outcome: "ok", duration_us: 2400, result_bytes: 900 });
  }
  add({ kind: "close", signature: HASH });
  return lines.join("");
}

using home = new Home();
home.run("call", "mail__read_message", "number=1");
const write = (number: number, text: string) => {
  writeFileSync(join(home.path, "audit", `${idOf(number)}.000001.jsonl`), text);
};
// Half come from a busy gateway during the last day, and half from short sessions over a month.
const [now, short] = [Date.now(), CALLS / 200];
for (let n = 0; n < 10; n++) write(n, journal(n, CALLS / 20, now - DAY, DAY, 200));
for (let n = 0; n < short; n++) write(10 + n, journal(n, 100, now - (30 * DAY * (n + 1)) / short, 300_000, 1));
home.run("audit", "list");

await using pages = await home.console("console");
const { headers } = await fetch(pages.address, { redirect: "manual" });
const base = new URL(headers.get("location") ?? "", pages.address);
const cookie = headers.getSetCookie()[0]?.split(";")[0] ?? "";
const times: Record<string, object> = {};
for (const page of [
  "./",
  "activity",
  "activity?period=year",
  "activity?period=month&verdict=deny",
  "activity?period=month&identity=user-7&server=mail&tool=send_message",
  "activity?period=year&q=person-42@",
  "activity?period=year&q=nowhere",
  `calls/${idOf(3)}-2`,
  "sessions",
  "session?name=user-7/agent",
  "alerts",
  "servers",
  "server?name=mail",
  "changes",
  "permissions",
  "try",
]) {
  const taken = [];
  for (let round = 0; round < ROUNDS; round++) {
    const started = performance.now();
    const response = await fetch(new URL(page, base), { headers: { cookie } });
    assert.equal(response.status, 200, await response.text());
    taken.push(Math.round(performance.now() - started));
  }
  taken.sort((a, b) => a - b);
  times[page] = { "median ms": taken[ROUNDS / 2], "slowest ms": taken.at(-1) };
}
console.table(times);
