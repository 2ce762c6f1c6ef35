// What OpenCode 1 and 2 have in common. The key follows the session on screen, with its subagents.
import { statusFile } from "./status.js"

const UNTITLED = /^New session - /

// `opencode` reads one release's API. Returns what to call after a change, and at the end.
export function follow(opencode) {
  const firstTitles = new Map()
  let retryingSince

  const file = statusFile("opencode", () => {
    const session = opencode.shown()
    if (!session.id) return { session_id: "none", cwd: session.cwd, state: "idle" }
    const { id, cwd } = session
    return { session_id: id, cwd, name: givenName(session), ...activity(id), ...opencode.gauge(id) }
  })

  // The first title may be drawn from the conversation, so it goes into no file. A later one is the user's.
  function givenName({ id, title }) {
    if (!title || UNTITLED.test(title)) return null
    if (!firstTitles.has(id)) firstTitles.set(id, title)
    return title === firstTitles.get(id) ? null : title
  }

  function activity(id) {
    const family = opencode.family(id)
    const subagents = family.filter((each) => each !== id && opencode.isRunning(each)).length || null
    const retry = opencode.isRunning(id) && opencode.retry(id)
    retryingSince = retry ? (retryingSince ?? Date.now() / 1000) : undefined
    const [request] = family.flatMap(opencode.requests)
    if (request) return { state: "waiting", waiting_for: request.kind, subagents }
    if (retry) return { state: "working", ...retry, failed_at: retryingSince, subagents }
    if (subagents || opencode.isRunning(id)) return { state: "working", subagents }
    return { state: "idle", ...opencode.outcome(id) }
  }

  // No event tells that the user has gone to another session.
  const timer = setInterval(file.changed, 1000).unref()
  file.changed()
  return {
    changed: file.changed,
    close() {
      clearInterval(timer)
      file.close()
    },
  }
}

export function totalOf({ input, output, reasoning, cache }) {
  return input + output + reasoning + cache.read + cache.write
}
