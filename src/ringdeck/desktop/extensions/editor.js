// ringdeck's extension for VS Code and its forks. It shows the terminal that a process runs in, and raises
// its window. It can do nothing else, and only the user can reach it. `ringdeck editor uninstall` removes it.

const crypto = require("node:crypto");
const fs = require("node:fs");
const net = require("node:net");
const os = require("node:os");
const path = require("node:path");
const readline = require("node:readline");
const { commands, env, ExtensionKind, UIKind, window, workspace } = require("vscode");

const FOLDER = path.join(os.homedir(), ".local", "state", "ringdeck", "editor");
const FOCUS_WINDOW = "workbench.action.focusWindow";

async function terminalOf(pids) {
  for (const terminal of window.terminals) {
    // A terminal with no process never tells its id, so only an id that is known already counts.
    if (pids.includes(await Promise.race([terminal.processId, null]))) return terminal;
  }
}

function hasPanel({ pids, folder }, isRemote) {
  // A panel's process is a child of the one that runs the extensions, which in a remote window is another.
  return isRemote ? workspace.workspaceFolders?.[0]?.uri.path === folder : pids.includes(process.pid);
}

async function raiseWindow(knownCommands) {
  if (knownCommands.includes(FOCUS_WINDOW)) return commands.executeCommand(FOCUS_WINDOW);
  // Before 1.128 there is no such command. But to open what a window has open is to raise that window.
  const opened = workspace.workspaceFile ?? workspace.workspaceFolders?.[0]?.uri;
  if (opened && opened.scheme !== "untitled" && env.uiKind === UIKind.Desktop) {
    await commands.executeCommand("vscode.openFolder", opened, { forceNewWindow: true, noRecentEntry: true });
  }
}

async function answer({ tab, is_remote, show }, terminalsAreRemote) {
  const terminal = await terminalOf(tab.pids);
  if (is_remote !== terminalsAreRemote || !(terminal || hasPanel(tab, is_remote))) return null;
  if (show) terminal?.show();
  // This waits for the window itself, and so for ever if that was in a browser which has gone.
  const knownCommands = await commands.getCommands(true);
  if (show) await raiseWindow(knownCommands);
  return {
    editor: env.appName,
    pid: process.pid,
    is_terminal: Boolean(terminal),
    is_in_browser: env.uiKind === UIKind.Web,
    is_focused: window.state.focused,
    is_shown: !terminal || terminal === window.activeTerminal,
  };
}

function listenPrivately(server) {
  const name = crypto.randomBytes(6).toString("hex");
  const file = path.join(FOLDER, name);
  fs.mkdirSync(FOLDER, { recursive: true, mode: 0o700 });
  if (process.platform === "win32") {
    // Only its owner may write to a named pipe. The empty file tells ringdeck its name.
    return server.listen(`\\\\.\\pipe\\ringdeck-editor-${name}`, () => fs.writeFileSync(file, ""));
  }
  const { uid, mode } = fs.lstatSync(FOLDER);
  if (uid !== process.getuid() || mode & 0o077) throw new Error(`${FOLDER} must be your own, with mode 700.`);
  return server.listen(file);
}

exports.activate = (context) => {
  const terminalsAreRemote = Boolean(env.remoteName) && context.extension.extensionKind === ExtensionKind.UI;
  const server = net.createServer(async (socket) => {
    socket.on("error", () => socket.destroy());
    try {
      for await (const line of readline.createInterface(socket)) {
        socket.write(`${JSON.stringify(await answer(JSON.parse(line), terminalsAreRemote))}\n`);
      }
    } catch {
      socket.destroy();
    }
  });
  listenPrivately(server);
  context.subscriptions.push({ dispose: () => server.close() });
};
