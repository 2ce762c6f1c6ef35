// What every extension keeps going, under Node or Bun: the session's status file, and its end of the link.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync } from "node:fs"
import { readFile } from "node:fs/promises"
import { request } from "node:http"
import { homedir } from "node:os"
import { text } from "node:stream/consumers"
import { setTimeout as sleep } from "node:timers/promises"
import { openLink } from "../link.js"
import { statusFile } from "./status.js"

// Returns what to call after a change, and at the end.
export function startExtension(name, describeStatus, agent) {
  const file = statusFile(name, describeStatus)
  const link = openLink(host, agent)
  // No event tells that OpenCode shows another session, or that a `!command` has added its output in Pi.
  const timer = setInterval(changed, 1000).unref()

  function changed() {
    file.changed()
    void link.changed()
  }

  function close(options) {
    clearInterval(timer)
    file.close(options)
    link.close()
  }

  file.changed()
  return { changed, close }
}

const host = {
  home: homedir(),
  consentsFile: new URL("../consents.json", import.meta.url),
  exists: existsSync,
  read: (path) => readFile(path, "utf8"),
  sleep: (ms, signal) => sleep(ms, null, { signal, ref: false }),

  async run([program, ...rest], input, signal) {
    const child = spawn(program, rest, { cwd: "/", signal, stdio: ["pipe", "pipe", "ignore"], windowsHide: true })
    child.stdin.on("error", () => {}).end(input)
    const [printed] = await Promise.all([text(child.stdout), once(child, "close")])
    return printed
  },

  async post(socketPath, path, body, signal) {
    const sending = request({ method: "POST", socketPath, path, signal, agent: false })
    sending.on("socket", (socket) => socket.unref())
    const [reply] = await once(sending.on("error", () => {}).end(body), "response")
    return await text(reply)
  },
}
