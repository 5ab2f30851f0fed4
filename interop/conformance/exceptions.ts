import type { Era } from "../harness/eras.ts";
import type { Transport } from "../harness/fixture.ts";

export interface Exception {
  scenario: string;
  client: Era;
  server: Era;
  /** Both, when left out. */
  transport?: Transport;
  reason: string;
}

/** Scenarios that cannot apply to a pairing. They still run, and one that passes fails the run. */
export const EXCEPTIONS: Exception[] = [];
