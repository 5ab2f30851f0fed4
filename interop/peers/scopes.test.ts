/** Published servers get the calls that are in scope, and never hear of the others. */

import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { eventually, TestClient } from "../harness/client.ts";
import { type Era, ERAS } from "../harness/eras.ts";
import { Kordon } from "../harness/kordon.ts";
import type { Command } from "../harness/process.ts";
import { Workspace } from "./workspace.ts";

type Arguments = Record<string, unknown>;

/** Puts Kordon in front of a server whose input is copied to a file. */
async function guarded(server: Command, policy: object, era: Era, cleanup: AsyncDisposableStack, at: Workspace) {
  const input = join(at.path, "input.jsonl");
  writeFileSync(input, "");
  const tapped = { command: "sh", args: ["-c", 'tee -a "$0" | "$@"', input, server.command, ...server.args] };
  const kordon = cleanup.use(new Kordon({ tapped }, { sandbox: "off", ...policy }));
  const client = cleanup.use(await TestClient.open(kordon.command("run", "--server", "tapped"), era, at.root));
  const seen = () => readFileSync(input, "utf8").split('"tools/call"').length - 1;
  const call = async (name: string, args: Arguments) =>
    JSON.stringify(await client.callTool({ name, arguments: args }));
  let allowed = 0;
  // The server reads in order, so each test ends on an allowed call, which shows up any that slipped through.
  return {
    async allows(name: string, args: Arguments, shows: RegExp) {
      assert.match(await call(name, args), shows);
      allowed += 1;
      await eventually("the copy of the call", () => seen() >= allowed || undefined);
      assert.equal(seen(), allowed, "calls that reached the server");
    },
    async refuses(name: string, args: Arguments) {
      assert.match(await call(name, args), /"verdict":"deny".*scope\./, JSON.stringify(args));
    },
  };
}

/** A web site on loopback that counts its visits. */
async function site(cleanup: AsyncDisposableStack) {
  const visits: unknown[] = [];
  const server = cleanup.use(
    createServer((request, response) => {
      visits.push(request.url);
      response.setHeader("content-type", "text/plain").end("A page");
    }),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { port: (server.address() as AddressInfo).port, visits };
}

for (const era of ERAS) {
  await test(`${era} client, filesystem: paths`, async () => {
    using workspace = new Workspace();
    await using cleanup = new AsyncDisposableStack();
    const { files, servers } = workspace;
    const inside = join(files, "site");
    mkdirSync(inside);
    symlinkSync(files, join(inside, "up"));
    const policy = { pack: "filesystem", scope: { paths: [inside] } };
    const gate = await guarded(servers.filesystem, policy, era, cleanup, workspace);

    const page = join(inside, "page.txt");
    await gate.allows("write_file", { path: page, content: "Hello" }, /Successfully wrote/);
    for (const path of ["notes.txt", "site/../notes.txt", "site/up/notes.txt", "site-old.txt"]) {
      const outside = `${files}/${path}`;
      await gate.refuses("read_text_file", { path: outside });
      await gate.refuses("read_multiple_files", { paths: [page, outside] });
      await gate.refuses("write_file", { path: outside, content: "" });
      await gate.refuses("move_file", { source: page, destination: outside });
    }
    await gate.allows("read_text_file", { path: page }, /Hello/);
    assert.ok(!existsSync(join(files, "site-old.txt")));
  });

  await test(`${era} client, git: repositories and branches`, async () => {
    using workspace = new Workspace();
    using other = new Workspace();
    await using cleanup = new AsyncDisposableStack();
    const repo_path = workspace.repo;
    const policy = { pack: "git", cwd: repo_path, scope: { paths: [repo_path], branches: ["topic/*"] } };
    const gate = await guarded({ command: "mcp-server-git", args: [] }, policy, era, cleanup, workspace);

    await gate.allows("git_log", { repo_path }, /Add notes/);
    await gate.refuses("git_log", { repo_path: other.repo });
    await gate.allows("git_create_branch", { repo_path, branch_name: "topic/a" }, /Created branch/);
    await gate.refuses("git_create_branch", { repo_path, branch_name: "release" });
    await gate.allows("git_checkout", { repo_path, branch_name: "topic/a" }, /Switched/);
    await gate.refuses("git_checkout", { repo_path, branch_name: "main" });
    await gate.refuses("git_add", { repo_path, files: ["notes.txt", "../files/notes.txt"] });
    await gate.allows("git_add", { repo_path, files: ["notes.txt"] }, /staged/);
  });

  await test(`${era} client, fetch: hosts`, async () => {
    using workspace = new Workspace();
    await using cleanup = new AsyncDisposableStack();
    const [named, other] = [await site(cleanup), await site(cleanup)];
    // The server refuses loopback unless told otherwise, and here every refusal must come from Kordon.
    const fetch = { command: "mcp-server-fetch", args: ["--ignore-robots-txt", "--allow-private-ips"] };
    const policy = { pack: "fetch", scope: { hosts: [`127.0.0.1:${named.port}`] } };
    const gate = await guarded(fetch, policy, era, cleanup, workspace);

    for (const host of ["127.0.0.1", "localhost", "2130706433", `127.0.0.1:${named.port}@127.0.0.1`])
      await gate.refuses("fetch", { url: `http://${host}:${other.port}/` });
    await gate.allows("fetch", { url: `http://127.0.0.1:${named.port}/page` }, /A page/);
    assert.deepEqual([named.visits, other.visits], [["/page"], []]);
  });
}
