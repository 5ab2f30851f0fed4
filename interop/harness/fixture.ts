import { join } from "node:path";
import type { Era } from "./eras.ts";
import { type Command, LISTENING, start } from "./process.ts";

export const TRANSPORTS = ["stdio", "http"] as const;

export type Transport = (typeof TRANSPORTS)[number];

/** Says how to reach the fixture. Over HTTP it runs until `cleanup` is disposed. */
export async function fixture(
  era: Era,
  transport: Transport,
  cleanup: AsyncDisposableStack,
): Promise<Command | { url: string }> {
  const command = process.execPath;
  const args = [join(import.meta.dirname, "../fixture/main.ts"), "--era", era];
  if (transport === "stdio") return { command, args };
  return { url: cleanup.use(await start({ command, args: [...args, "--http"] }, LISTENING)).address };
}
