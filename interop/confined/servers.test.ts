/** Real servers do their jobs with the sandbox on. `./run` installs what they need. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Workspace, database, installed, site } from "./support.ts";

const npx = (...args: string[]) => ({ command: "npx", args: ["-y", ...args] });
const uvx = (...args: string[]) => ({ command: "uvx", args });

await test("filesystem writes and edits in its folder, around a hidden file", async () => {
  using space = new Workspace();
  const { project } = space;
  space.configure({ ...npx("@modelcontextprotocol/server-filesystem@2026.8.31", project), "scope.paths": [project] });
  const path = join(project, "note.txt");
  assert.match(await space.call("write_file", { path, content: "draft" }), /Successfully wrote/);
  await space.call("edit_file", { path, edits: [{ oldText: "draft", newText: "final" }] });
  assert.equal(readFileSync(path, "utf8"), "final");
  assert.match(await space.call("read_text_file", { path: join(project, ".env") }), /^failed/);
});

await test("git commits", async () => {
  using space = new Workspace();
  const repo_path = space.project;
  const git = (...args: string[]) => execFileSync("git", ["-C", repo_path, ...args], { encoding: "utf8" });
  git("init", "--quiet");
  git("config", "user.name", "Tester");
  git("config", "user.email", "tester@example.com");
  writeFileSync(join(repo_path, "a.txt"), "a");
  space.configure({ ...uvx("mcp-server-git==2026.10.19", "--repository", repo_path), "scope.paths": [repo_path] });
  assert.match(await space.call("git_add", { repo_path, files: ["a.txt"] }), /staged/);
  await space.call("git_commit", { repo_path, message: "Confined" });
  assert.equal(git("log", "--format=%s"), "Confined\n");
});

await test("fetch reads the page of an allowed call", async () => {
  using space = new Workspace();
  await using page = await site("<html><h1>Opening hours</h1></html>");
  space.configure({ ...uvx("mcp-server-fetch==2026.10.24", "--allow-private-ips"), "scope.hosts": [page.host] });
  assert.match(await space.call("fetch", { url: page.url }), /# Opening hours/);
});

await test("memory remembers from one start to the next", async () => {
  using space = new Workspace();
  space.configure(npx("@modelcontextprotocol/server-memory@2026.8.31"));
  await space.call("create_entities", { entities: [{ name: "Ada", entityType: "person", observations: [] }] });
  assert.match(await space.call("read_graph", {}), /Ada/);
});

await test("PostgreSQL reaches the database in its arguments", async () => {
  using space = new Workspace();
  using postgres = await database();
  space.configure({ command: installed("mcp-server-postgres"), args: [postgres.url] });
  assert.match(await space.call("query", { sql: "select 1111 * 1111 as product" }), /1234321/);
});

await test("Playwright opens a page, whose parts cannot reach another local port", async () => {
  using space = new Workspace();
  await using other = await site("");
  await using page = await site(`<title>Opening hours</title><script src="${other.url}"></script>`);
  const args = ["--headless", "--executable-path", "/usr/bin/chromium"];
  space.configure({ command: installed("playwright-mcp"), args, "scope.hosts": [page.host] });
  assert.match(await space.call("browser_navigate", { url: page.url }), /Page Title: Opening hours/);
  assert.equal(other.requests(), 0);
});
