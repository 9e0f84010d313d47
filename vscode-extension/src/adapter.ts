// Finds mono-dap: the setting, then PATH, then a copy installed from the wheel in this extension.

import { execFile } from "node:child_process";
import * as fs from "node:fs";
import * as path from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";

export async function findAdapter(
  context: vscode.ExtensionContext,
  folder: vscode.WorkspaceFolder | undefined,
): Promise<string> {
  const chosen = vscode.workspace.getConfiguration("monoDap", folder).get<string>("path");
  if (!chosen) return onPath("mono-dap") ?? ownCopy(context);
  if (isExecutable(chosen)) return chosen;
  throw new Error(`The setting monoDap.path names ${chosen}, which is not an executable; correct or clear it.`);
}

function isExecutable(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

function onPath(name: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  return folders.map((folder) => path.join(folder, name)).find(isExecutable);
}

async function ownCopy(context: vscode.ExtensionContext): Promise<string> {
  const home = path.join(context.globalStorageUri.fsPath, context.extension.packageJSON.version);
  const adapter = path.join(home, "bin", "mono-dap");
  if (isExecutable(adapter)) return adapter;

  const detail = "This extension can install its own copy, in its own folder. pip will download its dependencies.";
  if (!(await vscode.window.showInformationMessage("mono-dap is not on PATH.", { modal: true, detail }, "Install"))) {
    throw new Error("mono-dap is not installed; put it on PATH, or name it in the setting monoDap.path.");
  }
  const wheels = context.asAbsolutePath("wheel");
  await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: "Installing mono-dap" },
    () => install(path.join(wheels, fs.readdirSync(wheels)[0]), home),
  );
  return adapter;
}

async function install(wheel: string, home: string): Promise<void> {
  const python = await findPython();
  try {
    await run(python, "-m", "venv", "--clear", home);
    await run(path.join(home, "bin", "python"), "-m", "pip", "install", "-q", "--disable-pip-version-check", wheel);
  } catch (error) {
    const cause = (error as Error).message.trim().split("\n").at(-1);
    throw new Error(`Installing mono-dap failed (${cause}); try again, or install it with pip.`, { cause: error });
  }
}

async function findPython(): Promise<string> {
  const check = "import ensurepip, sys; sys.exit(sys.version_info < (3, 15))";
  for (const python of ["python3", "python3.15"].map(onPath)) {
    if (python && (await run(python, "-c", check).catch(() => false))) return python;
  }
  throw new Error("mono-dap needs Python 3.15 or newer with venv on PATH; install it and try again.");
}

function run(program: string, ...args: string[]): Promise<unknown> {
  return promisify(execFile)(program, args, { timeout: 300_000 });
}
