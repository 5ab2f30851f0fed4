/** The gateway's CPU time for a call with a provider's token, beside one with a token of its own. Linux only. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import { SignJWT } from "jose";
import { REVISION } from "../harness/eras.ts";
import { Kordon } from "../harness/kordon.ts";
import { LISTENING, start } from "../harness/process.ts";
import { listen, startProvider } from "./provider.ts";

const ROUNDS = 15;
const CONNECTIONS = 8;
const CALLS_EACH = 40;

const RESULTS: Record<string, object> = {
  "server/discover": { supportedVersions: [REVISION.modern], capabilities: { tools: {} } },
  "tools/list": { tools: [{ name: "get_note", inputSchema: { type: "object" } }] },
  "tools/call": { content: [{ type: "text", text: "x".repeat(200) }] },
};

await using server = await listen((request, response) => {
  void json(request).then((message) => {
    const { id, method } = message as { id: number; method: string };
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ jsonrpc: "2.0", id, result: { resultType: "complete", ...RESULTS[method] } }));
  });
});
await using provider = await startProvider({ users: {} });
using kordon = new Kordon({ s: { url: server.origin } });
kordon.configure({ providers: { corp: { issuer: provider.issuer, audience: "kordon" } } });
await using gateway = await start(kordon.command("serve", "--listen", "0"), LISTENING);

const { command, args, env } = kordon.command("token", "create", "ann", "--group", "staff", "--scope", "mcp");
const own = execFileSync(command, args, { env: { ...process.env, ...env }, encoding: "utf8" }).trim();
const jwt = await new SignJWT({ iss: provider.issuer, aud: "kordon", sub: "ann", groups: ["staff"], scope: "mcp" })
  .setProtectedHeader({ alg: "RS256", kid: provider.kid })
  .setExpirationTime("1h")
  .sign(provider.privateKey);

async function call(token: string) {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": REVISION.modern,
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const response = await fetch(`${gateway.address}/s`, {
    method: "POST",
    headers: {
      authorization: `Bearer ${token}`,
      "content-type": "application/json",
      "mcp-protocol-version": REVISION.modern,
      "mcp-method": "tools/call",
      "mcp-name": "get_note",
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "get_note", _meta } }),
  });
  assert.match(await response.text(), /x{200}/);
}

/** Of the thread that relays calls. */
const nanoseconds = () => parseInt(readFileSync(`/proc/${String(gateway.pid)}/schedstat`, "utf8"));

async function microsecondsPerCall(token: string) {
  const before = nanoseconds();
  const work = async () => {
    for (let made = 0; made < CALLS_EACH; made++) await call(token);
  };
  await Promise.all(Array.from({ length: CONNECTIONS }, work));
  return (nanoseconds() - before) / 1000 / (CONNECTIONS * CALLS_EACH);
}

const rounds: { own: number; jwt: number }[] = [];
for (let round = 0; round < ROUNDS; round++)
  rounds.push({ own: await microsecondsPerCall(own), jwt: await microsecondsPerCall(jwt) });

const median = (of: (round: (typeof rounds)[number]) => number) =>
  (rounds.map(of).sort((a, b) => a - b)[ROUNDS >> 1] ?? NaN).toFixed(2);
console.log(`µs a call: ${median((it) => it.own)} with Kordon's token, ${median((it) => it.jwt)} with a JWT`);
console.log(`ratio: ${median((it) => it.jwt / it.own)}`);
