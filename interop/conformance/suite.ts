/** Runs the official suite, and reads what it found. */

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { globSync, mkdtempDisposableSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse } from "yaml";
import { type Era, REVISION } from "../harness/eras.ts";
import { npmBin } from "../harness/process.ts";

export interface Check {
  id: string;
  status: "SUCCESS" | "FAILURE" | "WARNING" | "SKIPPED" | "INFO";
  errorMessage?: string;
}

const REQUIRED_COUNT = { server: { legacy: 30, modern: 37 }, client: { legacy: 18, modern: 32 } };
const SCENARIO_TIMEOUT_MS = "10000";

export function requiredScenarios(era: Era, role: "server" | "client" = "server"): string[] {
  const file = import.meta.resolve(`@modelcontextprotocol/conformance/requirements/${REVISION[era]}.yaml`);
  const names = (parse(readFileSync(new URL(file), "utf8")) as Record<typeof role, string[]>)[role];
  assert.equal(names.length, REQUIRED_COUNT[role][era], `the number that ${REVISION[era]} requires`);
  return names;
}

/** Gives the checks of each required scenario, or of `only`. A scenario that did not run has none. */
export async function runSuite(url: string, era: Era, only: string | undefined, verbose: boolean) {
  using output = mkdtempDisposableSync(join(tmpdir(), "kordon-conformance-"));
  const selection = only ? ["--scenario", only, "--spec-version"] : ["--requirements"];
  const { command, args } = npmBin("conformance", "server", "--url", url, ...selection, REVISION[era]);
  args.push("--output-dir", output.path, "--timeout", SCENARIO_TIMEOUT_MS, ...(verbose ? ["--verbose"] : []));
  // Its exit status knows nothing of the exceptions, so the verdict comes from the files that it writes.
  await once(spawn(command, args, { stdio: verbose ? "inherit" : "ignore" }), "exit");

  const checksOf = (scenario: string) =>
    globSync(`server-${scenario}-[0-9][0-9][0-9][0-9]-*/checks.json`, { cwd: output.path }).flatMap(
      (file) => JSON.parse(readFileSync(join(output.path, file), "utf8")) as Check[],
    );
  return new Map((only ? [only] : requiredScenarios(era)).map((scenario) => [scenario, checksOf(scenario)]));
}
