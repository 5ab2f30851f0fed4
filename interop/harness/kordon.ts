/** The binary under test, in a home folder of its own. */

import { execFileSync } from "node:child_process";
import { mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { type Command, LISTENING, start } from "./process.ts";

export type Upstream = Command | { url: string; transport?: "sse" };

export class Kordon implements Disposable {
  readonly #binary = binary();
  readonly #servers: string;
  readonly #home = mkdtempDisposableSync(join(tmpdir(), "kordon-home-"));

  /** `policy` holds the settings that every server gets. Most suites test the relay, and grant everything. */
  constructor(servers: Record<string, Upstream>, policy: object = { allow: ["*"], sampling: true, accept_new: true }) {
    const tables = Object.entries(servers).map(([name, server]) =>
      [`[servers.${name}]`, ...pairs({ ...server, ...policy }), ""].join("\n"),
    );
    this.#servers = tables.join("\n");
    this.configure({});
  }

  /** Sets what stands above the servers in `kordon.toml`. */
  configure(settings: object) {
    this.write("kordon.toml", [...pairs(settings), this.#servers].join("\n"));
  }

  write(name: string, text: string) {
    writeFileSync(join(this.#home.path, name), text);
  }

  command(...args: string[]): Command {
    return { command: this.#binary, args, env: { KORDON_HOME: this.#home.path } };
  }

  async serve() {
    const { command, args, env } = this.command("token", "create", "tests");
    const token = execFileSync(command, args, { env: { ...process.env, ...env }, encoding: "utf8" }).trim();
    const service = await start(this.command("serve", "--listen", "127.0.0.1:0"), LISTENING);
    return { ...service, authorization: `Bearer ${token}` };
  }

  [Symbol.dispose]() {
    this.#home.remove();
  }
}

function binary(): string {
  if (!process.env.KORDON_BIN) throw new Error("Set KORDON_BIN to the kordon binary to test");
  return resolve(process.env.KORDON_BIN);
}

const pairs = (table: object): string[] =>
  Object.entries(table).map(([key, value]) => `${key} = ${toml(value)}`);

/** Strings, booleans and arrays of them are written alike in JSON and TOML. */
const toml = (value: unknown) =>
  value instanceof Object && !Array.isArray(value) ? `{ ${pairs(value).join(", ")} }` : JSON.stringify(value);
