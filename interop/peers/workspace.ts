/** A scratch folder with the same contents every time, and the published servers pointed at it. */

import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempDisposableSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Command, npmBin } from "../harness/process.ts";

export const SERVERS = ["filesystem", "memory", "everything", "git", "time"] as const;

export type ServerName = (typeof SERVERS)[number];

export class Workspace implements Disposable {
  readonly #folder = mkdtempDisposableSync(join(realpathSync(tmpdir()), "kordon-peers-"));
  readonly path = this.#folder.path;
  readonly files = join(this.path, "files");
  readonly repo = join(this.path, "repo");
  readonly root = pathToFileURL(this.files).href;

  readonly servers: Record<ServerName, Command> = {
    filesystem: npmBin("mcp-server-filesystem", this.files),
    memory: { ...npmBin("mcp-server-memory"), env: { MEMORY_FILE_PATH: join(this.path, "memory.jsonl") } },
    everything: npmBin("mcp-server-everything", "stdio"),
    git: { command: "mcp-server-git", args: ["--repository", this.repo] },
    time: { command: "mcp-server-time", args: ["--local-timezone", "UTC"] },
  };

  constructor() {
    for (const folder of [this.files, this.repo]) {
      mkdirSync(folder);
      writeFileSync(join(folder, "notes.txt"), 'Grüße, "world" 🌍\n\tsecond line\n');
    }
    this.#git("init", "--initial-branch=main");
    this.#git("add", ".");
    this.#git("-c", "user.name=Ada", "-c", "user.email=ada@example.com", "commit", "--message=Add notes");
    writeFileSync(join(this.repo, "notes.txt"), "Rewritten\n");
  }

  [Symbol.dispose]() {
    this.#folder.remove();
  }

  /** A fixed date and no personal settings give the commit the same hash in every workspace. */
  #git(...args: string[]) {
    const date = "2026-01-01T00:00:00Z";
    const env = { PATH: process.env.PATH, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
    execFileSync("git", args, { cwd: this.repo, env });
  }
}
