/** The TypeScript SDK's client gets the same results through Kordon as it does directly. */

import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { TestClient } from "../harness/client.ts";
import { ERAS } from "../harness/eras.ts";
import { npmBin, start } from "../harness/process.ts";
import { comparable } from "./compare.ts";
import { logging } from "./everything.ts";
import { openRoad, prefixOn, ROADS } from "./roads.ts";
import type { Peer, Step } from "./step.ts";
import { STEPS } from "./steps.ts";
import { SERVERS, Workspace } from "./workspace.ts";

async function take(step: Step, peer: Peer) {
  const result = comparable(await step.run(peer), peer.workspace);
  assert.match(JSON.stringify(result), step.shows);
  return result;
}

/** The npm servers speak only the legacy era, so that is the reference for clients of both. */
async function directResults() {
  using workspace = new Workspace();
  const results = new Map<Step, unknown>();
  for (const server of SERVERS) {
    await using client = await TestClient.open(workspace.servers[server], "legacy", workspace.root);
    for (const step of STEPS[server]) results.set(step, await take(step, { client, prefix: "", workspace }));
  }
  return results;
}

const direct = await directResults();

async function check(t: TestContext, server: string, steps: Step[], peer: Peer) {
  for (const step of steps) {
    await t.test(`${server}: ${step.name}`, { timeout: 30_000 }, async () => {
      assert.deepEqual(await take(step, peer), direct.get(step));
    });
  }
}

for (const era of ERAS) {
  for (const road of ROADS) {
    await test(`${era} client, ${road.name}`, async (t) => {
      using workspace = new Workspace();
      await using cleanup = new AsyncDisposableStack();
      const addressOf = await openRoad(road, workspace.servers, cleanup);
      let client: TestClient | undefined;
      for (const server of SERVERS) {
        if (!client || !road.combined)
          client = cleanup.use(await TestClient.open(addressOf(server), era, workspace.root));
        await check(t, server, STEPS[server], { client, prefix: prefixOn(road, server), workspace });
      }
    });
  }
}

// `everything` cannot pick a free port, but every port is free in the tests' own network namespace.
const PORT = "3001";
const REMOTES = {
  streamableHttp: { url: `http://127.0.0.1:${PORT}/mcp` },
  // With no `transport` named, Kordon has to find the older one by itself.
  sse: { url: `http://127.0.0.1:${PORT}/sse` },
} as const;

for (const era of ERAS) {
  for (const [transport, remote] of Object.entries(REMOTES)) {
    await test(`${era} client, everything over ${transport}`, async (t) => {
      using workspace = new Workspace();
      await using cleanup = new AsyncDisposableStack();
      cleanup.use(
        await start({ ...npmBin("mcp-server-everything", transport), env: { PORT } }, /on port (\d+)/),
      );
      const addressOf = await openRoad(
        { name: "run --server", http: false, combined: false },
        { everything: remote },
        cleanup,
      );
      const client = cleanup.use(await TestClient.open(addressOf("everything"), era, workspace.root));
      // Here the server logs on its GET stream, apart from any call, and a modern client gets logs only within one.
      const logsArrive = era === "legacy" || transport === "sse";
      const steps = STEPS.everything.filter((step) => logsArrive || step !== logging);
      await check(t, "everything", steps, { client, prefix: "", workspace });
    });
  }
}
