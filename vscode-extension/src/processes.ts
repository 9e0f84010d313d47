// The picker behind ${command:pickProcess}.

import { readdir, readFile } from "node:fs/promises";
import * as vscode from "vscode";

// The runtime as an executable, or as the library of a host that embeds it.
const RUNTIME = /\/(mono(-sgen|-boehm)?|libmono(sgen|boehm|bdwgc)?(-2\.0)?\.so[.\d]*)( \(deleted\))?$/m;

export async function pickProcess(): Promise<string | undefined> {
  const found: vscode.QuickPickItem[] = [];
  for (const pid of (await readdir("/proc")).filter((name) => /^\d+$/.test(name))) {
    if (RUNTIME.test(await read(pid, "maps"))) {
      found.push({ label: pid, description: (await read(pid, "cmdline")).replaceAll("\0", " ").trim() });
    }
  }
  if (!found.length) throw new Error("No Mono process of yours is running; start the program first.");
  found.sort((a, b) => Number(b.label) - Number(a.label));
  const options = { placeHolder: "The process to attach to", matchOnDescription: true, ignoreFocusOut: true };
  return (await vscode.window.showQuickPick(found, options))?.label;
}

/** Empty for a process that has ended or is another user's. */
function read(pid: string, file: string): Promise<string> {
  return readFile(`/proc/${pid}/${file}`, "utf8").catch(() => "");
}
