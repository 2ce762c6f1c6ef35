// The status file that gives a session its key. The agent never waits for it, and hears of no failure.
import { rename, rm, writeFile } from "node:fs/promises"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"

const FOLDER = "<folder>" // never made here, so that an uninstall lasts
// An agent that goes straight on, after a subagent or at another extension's word, is idle in between.
const LONGEST_PAUSE_MS = 500

// `describe` returns the status. It is called a moment after `changed`.
export function statusFile(agent, describe) {
  const path = join(FOLDER, `${agent}.${process.pid}.json`)
  let written = ""
  let last = {}
  let isScheduled = false
  let isClosed = false
  let writes = Promise.resolve()

  async function update() {
    isScheduled = false
    if (isClosed) return
    const status = describe()
    const hasStopped = last.state === "working" && status.state === "idle" && status.session_id === last.session_id
    if (!hasStopped) return write(status)
    await write({ ...status, state: "working" })
    await sleep(LONGEST_PAUSE_MS, null, { ref: false })
    if (!isClosed) await write(describe())
  }

  async function write(status) {
    const isSameState = status.state === last.state && status.session_id === last.session_id
    last = { ...status, since: isSameState ? last.since : Date.now() / 1000 }
    const content = JSON.stringify({ format: 1, agent, pid: process.pid, ...last })
    if (content === written) return
    if (!written) await writeFile(join(FOLDER, `.${agent}`), "") // tells `ringdeck doctor` that the script runs
    await writeFile(`${path}.tmp`, content, { mode: 0o600 })
    // Windows refuses this while ringdeck or a virus scanner has the file open. The next look tries again.
    await rename(`${path}.tmp`, path).then(() => (written = content), () => {})
  }

  // With no file there is no key, which is better than an old number.
  async function remove() {
    written = ""
    await rm(path, { force: true }).catch(() => {})
  }

  return {
    changed() {
      if (isScheduled) return
      isScheduled = true
      setTimeout(() => (writes = writes.then(update).catch(remove)), 20).unref()
    },
    close({ keepFile = false } = {}) {
      isClosed = true
      if (!keepFile) writes.then(remove)
    },
  }
}

export function errorKind(httpStatus) {
  if (httpStatus === 429) return "rate_limit"
  if (httpStatus === 401 || httpStatus === 403) return "auth"
  return httpStatus >= 500 ? "server" : "other"
}
