/** Turns a pairing's checks into a table row and the notes under it. */

import type { Exception } from "./exceptions.ts";
import type { Check } from "./suite.ts";

export interface Verdict {
  passed: number;
  excepted: number;
  failed: number;
  notes: string[];
}

export function judge(results: Map<string, Check[]>, exceptions: Exception[]): Verdict {
  const verdict: Verdict = { passed: 0, excepted: 0, failed: 0, notes: [] };
  for (const [scenario, checks] of results) {
    const note = (kind: string, text: string) => verdict.notes.push(`${kind} ${scenario}: ${text}`);
    const having = (status: Check["status"]) =>
      checks
        .filter((check) => check.status === status)
        .map(({ id, errorMessage }) => `[${id}] ${errorMessage ?? ""}`);
    const failures = having("FAILURE");
    const exception = exceptions.find((listed) => listed.scenario === scenario);

    if (checks.length === 0) {
      verdict.failed += 1;
      note("FAIL", "did not run");
    } else if (exception && failures.length === 0) {
      verdict.failed += 1;
      note("FAIL", "passes, so take it off the list of exceptions");
    } else if (exception) {
      verdict.excepted += 1;
      note("n/a ", exception.reason);
    } else {
      verdict[failures.length > 0 ? "failed" : "passed"] += 1;
      for (const text of failures) note("FAIL", text);
      for (const text of having("WARNING")) note("warn", text);
      for (const text of having("SKIPPED")) note("skip", text);
    }
  }
  return verdict;
}
