/** One confined server behind the real binary, and loopback targets for it. */

import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempDisposableSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

const CALL_MS = 120_000;

export class Workspace implements Disposable {
  readonly #folder = mkdtempDisposableSync(join(tmpdir(), "confined-"));
  readonly project = join(this.#folder.path, "project");
  readonly #home = join(this.#folder.path, "kordon");

  constructor() {
    mkdirSync(this.project);
    mkdirSync(this.#home);
    writeFileSync(join(this.project, ".env"), "KEY=planted\n");
  }

  /** The policy allows everything, so whatever is refused is refused by the sandbox. */
  configure(settings: Record<string, string | string[]>) {
    const lines = Object.entries({ ...settings, allow: ["*"] }).map(([key, it]) => `${key} = ${JSON.stringify(it)}`);
    writeFileSync(join(this.#home, "kordon.toml"), ["[servers.it]", ...lines].join("\n"));
  }

  /** Everything that `kordon call` prints, with "failed" in front if it fails. */
  call(tool: string, input: object): Promise<string> {
    const args = ["call", `it__${tool}`, JSON.stringify(input), "--json"];
    const options = { cwd: this.project, env: { ...process.env, KORDON_HOME: this.#home }, timeout: CALL_MS };
    return new Promise((resolve) => {
      execFile(process.env.KORDON_BIN ?? "kordon", args, options, (error, stdout, stderr) => {
        resolve(error ? `failed: ${stdout}${stderr}` : stdout);
      });
    });
  }

  [Symbol.dispose]() {
    this.#folder.remove();
  }
}

export const installed = (name: string) => join(import.meta.dirname, "node_modules/.bin", name);

/** A web site with one page, which counts its visitors. */
export async function site(page: string) {
  let requests = 0;
  const server = createServer((_, response) => {
    requests += 1;
    response.writeHead(200, { "content-type": "text/html" }).end(page);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  return {
    port,
    host: `127.0.0.1:${port}`,
    url: `http://127.0.0.1:${port}/`,
    requests: () => requests,
    [Symbol.asyncDispose]: () => server[Symbol.asyncDispose](),
  };
}

export async function database() {
  const folder = mkdtempDisposableSync(join(tmpdir(), "database-"));
  const free = await site("");
  await free[Symbol.asyncDispose]();
  const control = (...args: string[]) => execFileSync("pg_ctl", ["-D", folder.path, ...args], { stdio: "ignore" });
  control("init", "-o", "--username=tester --auth=trust --no-sync");
  control("start", "-o", `-h 127.0.0.1 -p ${free.port} -k ${folder.path}`);
  return {
    url: `postgresql://tester@localhost:${free.port}/postgres`,
    [Symbol.dispose]() {
      control("stop", "--mode=immediate");
      folder.remove();
    },
  };
}
