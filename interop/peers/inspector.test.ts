/** The Inspector's command line prints the same through Kordon as it does directly. */

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import type { Address } from "../harness/client.ts";
import type { Era } from "../harness/eras.ts";
import { npmBin } from "../harness/process.ts";
import { comparable, own, withoutExecution } from "./compare.ts";
import { openRoad, prefixOn, ROADS } from "./roads.ts";
import { type ServerName, SERVERS, Workspace } from "./workspace.ts";

const CALLS: Record<ServerName, (workspace: Workspace) => [tool: string, args: object, shows: RegExp]> = {
  filesystem: ({ files }) => ["read_text_file", { path: `${files}/notes.txt` }, /Grüße/],
  memory: () => ["read_graph", {}, /entities/],
  everything: () => ["get-structured-content", { location: "Chicago" }, /humidity/],
  git: ({ repo }) => ["git_log", { repo_path: repo }, /Add notes/],
  time: () => [
    "convert_time",
    { source_timezone: "UTC", time: "12:00", target_timezone: "Asia/Tokyo" },
    /T21:00/,
  ],
};

async function inspect(
  address: Address,
  era: Era,
  workspace: Workspace,
  ...request: string[]
): Promise<object> {
  const config = join(workspace.path, "inspector.json");
  writeFileSync(
    config,
    JSON.stringify({ mcpServers: { peer: { type: "url" in address ? "http" : "stdio", ...address } } }),
  );
  const { command, args } = npmBin(
    "mcp-inspector",
    "--cli",
    "--config",
    config,
    "--server",
    "peer",
    "--protocol-era",
    era,
  );
  // The Inspector keeps state in the home folder.
  const env = { ...process.env, HOME: workspace.path };
  const { stdout } = await promisify(execFile)(command, [...args, ...request], { env, timeout: 60_000 });
  return JSON.parse(stdout) as object;
}

async function listAndCall(
  server: ServerName,
  address: Address,
  prefix: string,
  era: Era,
  workspace: Workspace,
) {
  const [tool, args, shows] = CALLS[server](workspace);
  const listed = (await inspect(address, era, workspace, "--method", "tools/list")) as {
    tools: { name: string }[];
  };
  const tools = own(listed.tools, prefix);
  assert.ok(
    tools.some(({ name }) => name === tool),
    `${tool} is listed`,
  );

  const request = [
    "--method",
    "tools/call",
    "--tool-name",
    prefix + tool,
    "--tool-args-json",
    JSON.stringify(args),
  ];
  const result = comparable(await inspect(address, era, workspace, ...request), workspace);
  assert.match(JSON.stringify(result), shows);
  return { tools: tools.map(withoutExecution), result };
}

for (const [serverIndex, server] of SERVERS.entries()) {
  await test(server, async (t) => {
    using workspace = new Workspace();
    const command = workspace.servers[server];
    const direct = await listAndCall(server, command, "", "legacy", workspace);

    for (const [roadIndex, road] of ROADS.entries()) {
      // Each request starts a new Inspector, which is slow, so the eras take turns.
      // Each still meets every server and every road.
      const era = (serverIndex + roadIndex) % 2 === 0 ? "legacy" : "modern";
      await t.test(`${era} client, ${road.name}`, async () => {
        await using cleanup = new AsyncDisposableStack();
        const addressOf = await openRoad(road, { [server]: command }, cleanup);
        assert.deepEqual(
          await listAndCall(server, addressOf(server), prefixOn(road, server), era, workspace),
          direct,
        );
      });
    }
  });
}
