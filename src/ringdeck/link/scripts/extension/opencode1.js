// OpenCode 1's extension, which is a plugin of its terminal interface.
import { follow, totalOf } from "./opencode.js"
import { errorKind } from "./status.js"

const EVENTS = [
  ...["session.status", "session.updated", "message.updated", "message.removed"],
  ...["permission.asked", "permission.replied", "question.asked", "question.replied", "question.rejected"],
]

async function tui(api) {
  const { session } = api.state
  const heardOf = new Set() // the API has no list of a session's subagents

  function rootOf(id) {
    const parent = id && session.get(id)?.parentID
    return parent ? rootOf(parent) : id
  }

  function family(id) {
    return [...heardOf.add(id)].filter((each) => rootOf(each) === id)
  }

  function shown() {
    const id = rootOf(api.route.current.params?.sessionID)
    const info = id && session.get(id)
    return { id, title: info?.title, cwd: info?.directory || api.state.path.directory || process.cwd() }
  }

  function requests(id) {
    const permissions = session.permission(id).map(() => ({ kind: "permission" }))
    const questions = session.question(id).map((asked) => ({
      kind: callOf(asked)?.tool === "plan_exit" ? "plan" : "question",
    }))
    return [...permissions, ...questions]
  }

  function callOf({ tool }) {
    return tool && api.state.part(tool.messageID).find((part) => part.callID === tool.callID)
  }

  // It does not say what failed. But it waits long only when the API has named a time, as for a limit.
  function retry(id) {
    const { type, next } = session.status(id)
    return type === "retry" && { error: "rate_limit", retries_at: next / 1000 }
  }

  function outcome(id) {
    // A subagent that ended after the last reply was stopped, or is about to start another turn.
    const endOf = (each) => session.messages(each).at(-1)?.time.completed
    if (family(id).some((each) => endOf(each) > endOf(id))) return {}
    const last = session.messages(id).at(-1)
    if (!last?.error) return { finished_at: last && endsTurn(last) ? last.time.completed / 1000 : null }
    if (last.error.name === "MessageAbortedError") return {}
    const error = last.error.name === "ProviderAuthError" ? "auth" : errorKind(last.error.data?.statusCode)
    return { state: "error", error }
  }

  // An interrupt at a dialog or in a retry's wait leaves no error: only a refused call, or an unfinished reply.
  function endsTurn(reply) {
    if (!reply.finish || reply.finish === "tool-calls") return false
    if (api.state.part(reply.id).some((part) => part.state?.status === "error")) return false
    return !api.state.part(reply.parentID).some((part) => part.type === "compaction" && !part.auto)
  }

  function gauge(id) {
    const reply = session.messages(id).findLast((each) => each.role === "assistant" && each.tokens.output > 0)
    if (!reply) return {}
    const provider = api.state.provider.find((each) => each.id === reply.providerID)
    const limit = provider?.models[reply.modelID]?.limit
    return {
      model: reply.modelID,
      tokens_used: totalOf(reply.tokens),
      tokens_total: limit?.context || null,
      compacts_at: limit?.context ? compactionPoint(limit) : null,
    }
  }

  function compactionPoint(limit) {
    const settings = api.state.config.compaction ?? {}
    const forReply = Math.min(limit.output || 32000, 32000)
    const reserved = settings.reserved ?? Math.min(20000, forReply)
    const point = limit.input ? limit.input - reserved : limit.context - forReply
    return settings.auto === false || point <= 0 ? null : point
  }

  const isRunning = (id) => (session.status(id)?.type ?? "idle") !== "idle"
  const key = follow({ shown, family, isRunning, requests, retry, outcome, gauge })
  for (const name of EVENTS) {
    api.event.on(name, (event) => {
      heardOf.add(event.properties?.sessionID)
      key.changed()
    })
  }
  api.lifecycle.onDispose(key.close)
}

export default { id: "ringdeck", tui }
