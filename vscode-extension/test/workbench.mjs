// Drives VS Code in a browser as a user would. tests/editors/test_vscode.py sets it up and runs this.

import { chromium } from "playwright-core";

const { url, password, browserPath, lines, pid, screenshot, failure } = JSON.parse(process.argv[2]);
const browser = await chromium.launch({ executablePath: browserPath, args: ["--disable-gpu", "--disable-quic"] });
const page = await browser.newPage({ viewport: { width: 1200, height: 720 } });
page.setDefaultTimeout(60_000);

const find = (selector, hasText) => page.locator(selector, { hasText }).first();
const see = (selector, text) => find(selector, text).waitFor();
const variable = (name, value) => see(".debug-variables .expression", new RegExp(`^${name}\\b.*\\b${value}$`));
// The editor draws spaces as no-break spaces.
const inline = (text) => see(".view-line", new RegExp(text.replaceAll(" ", "\\s")));

async function choose(keys, text, row) {
  await page.keyboard.press(keys);
  await find(".quick-input-box input").fill(text);
  await find(".quick-input-list .monaco-list-row", row).click();
}

async function breakAt(file, line) {
  await choose("Control+P", `${file}:${line}`, file);
  await see(".tab.active", file);
  await see(".statusbar-item", `Ln ${line},`);
  await see("[id='status.editor.mode']", /^\s*C#?\s*$/);
  await see(".editor-instance .monaco-editor.focused");
  await page.keyboard.press("F9");
  await see(".codicon-debug-breakpoint");
}

/** Makes room for the stack first. */
async function photograph() {
  for (const pane of ["Watch", "Breakpoints"]) await find(".pane-header", pane).click();
  const { x, width } = await find(".part.sidebar").boundingBox();
  await page.mouse.move(x + width, 300);
  await page.mouse.down();
  await page.mouse.move(500, 300);
  await page.mouse.up();
  await page.mouse.move(0, 500);
  await page.screenshot({ path: screenshot, animations: "disabled" });
}

try {
  await page.goto(url);
  await page.fill("input[name=password]", password);
  await page.keyboard.press("Enter");
  await see(".explorer-folders-view .monaco-list-row", "Interop.cs");

  // F9 does nothing until the extension host has told of a debugger, which is also when this button appears.
  await page.keyboard.press("Control+Shift+D");
  await see(".welcome-view .monaco-button", "Run and Debug");

  // The folder has no launch.json.
  await breakAt("interop.c", lines.call);
  await breakAt("Interop.cs", lines.pinvoke);
  await page.keyboard.press("F5");
  await variable("seed", 6);
  await inline("seed = 6.*seed = 6");
  await page.keyboard.press("F10");
  await variable("scaled", 42);

  await page.keyboard.press("F5");
  await variable("rounds", 3);
  await page.keyboard.press("F5");
  await variable("round", 1);
  await breakAt("Interop.cs", lines.twice + 1);
  await page.keyboard.press("F5");
  await variable("doubled", 2);
  await inline("doubled = 2");
  await see(".debug-call-stack", /Twice.*Interop\.cs.*visit.*interop\.c.*Interop\.visit.*Main.*Interop\.cs/s);
  if (screenshot) await photograph();
  await find(".debug-call-stack .stack-frame", /visit.*interop\.c/).click();
  await variable("rounds", 3);
  await inline("round = 1");
  await page.keyboard.press("Shift+F5");
  await find(".statusbar.debugging").waitFor({ state: "hidden" });

  await choose("F1", ">Debug: Add Configuration", "Add Configuration");
  await find(".quick-input-list .monaco-list-row", /^Mono/).click();
  await inline("workspaceFolder}/Interop.exe");
  await page.keyboard.press("Control+A");
  const attach = { name: "Pick", type: "mono", request: "attach", processId: "${command:pickProcess}" };
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.evaluate((text) => navigator.clipboard.writeText(text), JSON.stringify({ configurations: [attach] }));
  await page.keyboard.press("Control+V");
  await page.keyboard.press("Control+S");
  await see(".start-debug-action-item", "Pick");
  await page.keyboard.press("F5");
  await find(".quick-input-box input[placeholder='The process to attach to']").waitFor();
  await find(".quick-input-box input").fill(String(pid));
  await find(".quick-input-list .monaco-list-row", new RegExp(`^\\s*${pid}\\D.*Waiting.exe`)).click();
  await see(".debug-call-stack .monaco-list-row", /running|paused/i);
  await page.keyboard.press("Shift+F5");
  await find(".statusbar.debugging").waitFor({ state: "hidden" });
} catch (error) {
  await page.screenshot({ path: failure });
  console.error(`The window is pictured in ${failure}`);
  throw error;
} finally {
  await browser.close();
}
