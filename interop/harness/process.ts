/** Programs that serve in the background for the length of a test. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";

export interface Command {
  command: string;
  args: string[];
  env?: Record<string, string>;
}

export interface Service extends AsyncDisposable {
  /** What the first group of the ready pattern matched. */
  address: string;
  pid: number | undefined;
  log(): string;
}

export const LISTENING = /listening on (http:\S+)\n/;

const START_MS = 30_000;
const STOP_MS = 10_000;

/** Runs one of the pinned npm packages' programs. */
export const npmBin = (name: string, ...args: string[]): Command => ({
  command: process.execPath,
  args: [join(import.meta.dirname, "../node_modules/.bin", name), ...args],
});

/** Starts a program, and waits until its standard error matches `ready`. */
export async function start({ command, args, env }: Command, ready: RegExp): Promise<Service> {
  const child = spawn(command, args, {
    env: { ...process.env, ...env },
    stdio: ["ignore", "ignore", "pipe"],
  });
  await once(child, "spawn");
  const exited = once(child, "exit");
  let log = "";

  async function orKill<T>(ms: number, waiting: Promise<T>): Promise<T> {
    const deadline = setTimeout(() => child.kill("SIGKILL"), ms);
    return waiting.finally(() => {
      clearTimeout(deadline);
    });
  }

  const address = await orKill(
    START_MS,
    new Promise<string>((resolve, reject) => {
      child.stderr.setEncoding("utf8").on("data", (chunk: string) => {
        log += chunk;
        const found = ready.exec(log)?.[1];
        if (found) resolve(found);
      });
      child.on("close", () => {
        reject(new Error(`${command} ended before it was ready:\n${log}`));
      });
    }),
  );

  return {
    address,
    pid: child.pid,
    log: () => log,
    async [Symbol.asyncDispose]() {
      child.kill("SIGTERM");
      await orKill(STOP_MS, exited);
      if (child.signalCode === "SIGKILL") throw new Error(`${command} did not stop on SIGTERM:\n${log}`);
    },
  };
}
