// A session through Microsoft's own DAP test client. tests/editors/test_testsupport.py runs this.

import assert from "node:assert/strict";
import { DebugClient } from "@vscode/debugadapter-testsupport";

const { adapter, program, source, lines, libraries } = JSON.parse(process.argv[2]);
// The client wants a runtime and a script.
const client = new DebugClient("env", adapter, "mono");
client.defaultTimeout = 60_000;

async function stopAfter(request, reason, line) {
  const [stack] = await Promise.all([client.assertStoppedLocation(reason, { path: source, line }), request]);
  return stack.body.stackFrames[0].id;
}

async function members(variablesReference) {
  const { variables } = (await client.variablesRequest({ variablesReference })).body;
  return Object.fromEntries(variables.map((variable) => [variable.name, variable]));
}

await client.start();
try {
  const stopped = client.waitForEvent("stopped");
  const place = { path: source, line: lines.pinvoke };
  // A breakpoint that is set before its assembly loads is verified later, by an event.
  await client.hitBreakpoint({ program, env: { LD_LIBRARY_PATH: libraries } }, { ...place, verified: false });
  const { threadId } = (await stopped).body;
  assert.ok((await client.threadsRequest()).body.threads.some(({ id }) => id === threadId));

  const frameId = await stopAfter(client.nextRequest({ threadId }), "step", lines.after);
  const locals = await members((await client.scopesRequest({ frameId })).body.scopes[0].variablesReference);
  assert.equal(locals.scaled.value, "42");
  assert.equal((await members(locals.account.variablesReference)).Balance.value, "0");
  assert.equal((await client.evaluateRequest({ frameId, expression: "bytes[2] + seed" })).body.result, "9");
  await assert.rejects(client.evaluateRequest({ frameId, expression: "nowhere" }), /nowhere/);

  const breakpoints = [{ line: lines.deposit, condition: "amount == 3" }];
  const set = await client.setBreakpointsRequest({ source: { path: source }, breakpoints });
  assert.ok(set.body.breakpoints[0].verified);
  await stopAfter(client.continueRequest({ threadId }), "breakpoint", lines.deposit);

  const [exited] = await Promise.all([
    client.waitForEvent("exited"),
    client.assertOutput("stdout", "48 6 2\n"),
    client.waitForEvent("terminated"),
    client.continueRequest({ threadId }),
  ]);
  assert.equal(exited.body.exitCode, 0);
} finally {
  await client.stop();
}
// The client's timers would keep Node.js waiting.
process.exit(0);
