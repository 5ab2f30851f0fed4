/** Runs the required client scenarios, with Kordon as the client. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { parseArgs } from "node:util";
import { type Era, ERAS, REVISION } from "../harness/eras.ts";
import { npmBin } from "../harness/process.ts";
import { requiredScenarios } from "./suite.ts";

const AT_ONCE = 2;
const DRIVER = `${process.execPath} ${join(import.meta.dirname, "driver.ts")}`;

const { values: flags } = parseArgs({ options: { scenario: { type: "string" } } });

/** The verdict is the suite's own, by which even a warning fails. It also exits with 0 for a skip. */
async function passes(era: Era, scenario: string) {
  const { command, args } = npmBin("conformance", "client", "--command", DRIVER, "--scenario", scenario);
  const child = spawn(command, [...args, "--spec-version", REVISION[era]]);
  const [output, log] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  const hasPassed = child.exitCode === 0 && /^Passed: [1-9]/m.test(log);
  if (!hasPassed || flags.scenario) console.log(`${scenario}, ${REVISION[era]}:\n${output}${log}`);
  return hasPassed;
}

const chosen = (era: Era) => requiredScenarios(era, "client").filter((it) => it === (flags.scenario ?? it));
if (ERAS.flatMap(chosen).length === 0) throw new Error("No required scenario has that name");

for (const era of ERAS) {
  const scenarios = chosen(era);
  const waiting = scenarios.values();
  const failed: string[] = [];
  const work = async () => {
    for (const scenario of waiting) if (!(await passes(era, scenario))) failed.push(scenario);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  console.log(`${REVISION[era]}: ${scenarios.length - failed.length}/${scenarios.length} passed`);
  for (const scenario of failed) console.log(`  FAIL ${scenario}`);
  if (failed.length > 0) process.exitCode = 1;
}
