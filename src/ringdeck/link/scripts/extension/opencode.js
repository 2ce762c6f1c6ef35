// What OpenCode 1 and 2 have in common. The key follows the session on screen, with its subagents.
import { callOf } from "./calls.js"
import { startExtension } from "./extension.js"

const UNTITLED = /^New session - /
const DENIED = "The user denied this on their Stream Deck."

// `opencode` reads one release's API.
export function follow(opencode) {
  const givenNames = new Set()
  let before = {} // the session at the last look
  let retryingSince

  function status() {
    const session = opencode.shown()
    const name = givenName(session)
    const { id, cwd } = session
    if (!id) return { session_id: "none", cwd, state: "idle" }
    return { session_id: id, cwd, name, ...activity(id), ...opencode.gauge(id) }
  }

  // The first title, and any that the model sets in a turn, is drawn from the conversation and goes into no file.
  function givenName({ id, title }) {
    const hadTitle = before.id === id && before.title && !UNTITLED.test(before.title)
    if (hadTitle && title !== before.title && !opencode.isRunning(id)) givenNames.add(title)
    before = { id, title }
    return givenNames.has(title) ? title : null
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

  return startExtension("opencode", status, translate(opencode))
}

// The session on screen, as the link knows an agent.
function translate(opencode) {
  const openRequests = (id) => opencode.family(id).flatMap(opencode.requests)
  const running = (id) => opencode.family(id).filter(opencode.isRunning)

  function describe() {
    const { id, cwd } = opencode.shown()
    const session = { pid: process.pid, session_id: id ?? "none", requests: [] }
    if (!id) return session
    // A request whose call or questions are not known stays in the terminal.
    for (const request of openRequests(id).filter((each) => each.questions || each.state?.status === "running")) {
      const asks = request.questions ? { type: "form", questions: request.questions } : callOf(request, cwd)
      const subagent = request.sessionID === id ? "" : opencode.agentOf(request.sessionID) || "subagent"
      session.requests.push({ id: request.id, asks, subagent })
    }
    if (openRequests(id).length) return session
    const turn = opencode.turn(id)
    if (running(id).length) return { ...session, turn, acts: ["stop"] }
    return { ...session, turn, acts: ["compact", "prompt"], last_reply: opencode.lastReply(id) }
  }

  // OpenCode takes one answer to a request, and refuses any that comes later.
  async function answer({ request_id, allows, choices }) {
    const { id } = opencode.shown()
    const request = openRequests(id).find((each) => each.id === request_id)
    const labels = request.questions?.map(({ options }, at) => choices[at]?.map((number) => options[number].label))
    // Given a reason, OpenCode refuses only the call. Without one it stops the turn.
    const reason = allows || request.sessionID === id ? undefined : DENIED
    const outcome = allows ? "allowed" : "denied"
    return await opencode.answer(request, allows, labels, reason).then(() => outcome, () => "late")
  }

  async function stop(id) {
    await Promise.all(running(id).map(opencode.stop))
    await opencode.stop(id) // OpenCode 2 starts a turn when a subagent has been stopped
  }

  function act({ kind, text }) {
    const { id } = opencode.shown()
    if (kind === "stop") return stop(id)
    if (kind === "compact") return opencode.compact(id)
    const [, command, rest] = text.match(/^\/(\S+)\s*(.*)/s) ?? []
    return command ? opencode.command(id, command, rest) : opencode.prompt(id, text)
  }

  return { describe, answer, act }
}

export function totalOf({ input, output, reasoning, cache }) {
  return input + output + reasoning + cache.read + cache.write
}
