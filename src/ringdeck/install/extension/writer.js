// This gives each session of the agent a key on ringdeck, by keeping a status file current.
// `ringdeck extension install` wrote it, and `ringdeck extension uninstall` removes it.
import { mkdir, rename, rm, writeFile } from "node:fs/promises"
import { join } from "node:path"

const FOLDER = "<folder>"

// `describe` returns the status. It is called a moment after `changed`, so that the agent never waits for it.
function statusFile(agent, describe) {
  const path = join(FOLDER, `${agent}.${process.pid}.json`)
  let written = ""
  let last = {}
  let isScheduled = false
  let isClosed = false
  let writes = Promise.resolve()

  async function write() {
    isScheduled = false
    if (isClosed) return
    const status = describe()
    const isSameState = status.state === last.state && status.session_id === last.session_id
    last = { ...status, since: isSameState ? last.since : Date.now() / 1000 }
    const content = JSON.stringify({ format: 1, agent, pid: process.pid, ...last })
    if (content === written) return
    await mkdir(FOLDER, { recursive: true })
    await writeFile(`${path}.tmp`, content, { mode: 0o600 })
    await replaceWithDraft()
    written = content
  }

  // Windows refuses to replace a file while anyone has it open: ringdeck, or a virus scanner.
  async function replaceWithDraft(triesLeft = 10) {
    try {
      await rename(`${path}.tmp`, path)
    } catch (error) {
      if (!triesLeft || !["EPERM", "EACCES", "EBUSY"].includes(error.code)) throw error
      await new Promise((resolve) => setTimeout(resolve, 50))
      await replaceWithDraft(triesLeft - 1)
    }
  }

  // With no file there is no key, which is better than an old number. The agent hears of no failure.
  async function remove() {
    written = ""
    await rm(path, { force: true }).catch(() => {})
  }

  return {
    changed() {
      if (isScheduled) return
      isScheduled = true
      setTimeout(() => (writes = writes.then(write).catch(remove)), 20).unref()
    },
    close({ keepFile = false } = {}) {
      isClosed = true
      if (!keepFile) writes.then(remove)
    },
  }
}

function errorKind(httpStatus) {
  if (httpStatus === 429) return "rate_limit"
  if (httpStatus === 401 || httpStatus === 403) return "auth"
  return httpStatus >= 500 ? "server" : "other"
}
