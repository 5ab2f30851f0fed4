/** Runs the required conformance scenarios for each pairing of client era, server era and transport. */

import { networkInterfaces } from "node:os";
import { parseArgs } from "node:util";
import { type Era, ERAS } from "../harness/eras.ts";
import { fixture, type Transport, TRANSPORTS } from "../harness/fixture.ts";
import { Kordon } from "../harness/kordon.ts";
import { EXCEPTIONS } from "./exceptions.ts";
import { authorizingHop } from "./hop.ts";
import { requiredScenarios, runSuite } from "./suite.ts";
import { judge } from "./verdict.ts";

const { values: flags } = parseArgs({
  options: {
    client: { type: "string" },
    server: { type: "string" },
    transport: { type: "string" },
    scenario: { type: "string" },
    direct: { type: "boolean", default: false },
    verbose: { type: "boolean", default: false },
  },
});

const chosen = <T>(all: readonly T[], flag: string | undefined) => all.filter((one) => !flag || one === flag);

const pairings = chosen(ERAS, flags.client)
  .filter((client) => !flags.scenario || requiredScenarios(client).includes(flags.scenario))
  .flatMap((client) =>
    chosen(ERAS, flags.server).flatMap((server) =>
      chosen(TRANSPORTS, flags.transport).map((transport) => ({ client, server, transport })),
    ),
  )
  // With no gateway between them, the suite reaches only its own era, over HTTP.
  .filter(({ client, server, transport }) => !flags.direct || (client === server && transport === "http"));

async function run(client: Era, server: Era, transport: Transport) {
  await using cleanup = new AsyncDisposableStack();
  const upstream = await fixture(server, transport, cleanup);
  if (flags.direct && "url" in upstream)
    return await runSuite(upstream.url, client, flags.scenario, flags.verbose);

  const gateway = cleanup.use(await cleanup.use(new Kordon({ fixture: upstream })).serve());
  const hop = cleanup.use(await authorizingHop(`${gateway.address}/fixture`, gateway.authorization));
  const results = await runSuite(hop.url, client, flags.scenario, flags.verbose);
  if (flags.verbose) console.error(gateway.log());
  return results;
}

function row(...cells: (string | number)[]) {
  console.log(
    cells
      .map((cell) => String(cell).padEnd(11))
      .join("")
      .trimEnd(),
  );
}

if (pairings.length === 0) throw new Error("These flags select no pairing");
if (Object.keys(networkInterfaces()).join() !== "lo") throw new Error("Run this through interop/loopback");

row("client", "server", "transport", "passed", "excepted", "failed");
for (const { client, server, transport } of pairings) {
  const results = await run(client, server, transport);
  const exceptions = EXCEPTIONS.filter(
    (listed) =>
      !flags.direct &&
      listed.client === client &&
      listed.server === server &&
      (listed.transport ?? transport) === transport,
  );
  const { passed, excepted, failed, notes } = judge(results, exceptions);
  row(client, server, transport, `${passed}/${results.size}`, excepted, failed);
  for (const note of notes) console.log(`  ${note}`);
  if (failed > 0) process.exitCode = 1;
}
