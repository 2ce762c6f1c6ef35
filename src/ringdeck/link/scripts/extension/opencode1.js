// OpenCode 1's extension, which is a plugin of its terminal interface.
import { follow, totalOf } from "./opencode.js"
import { errorKind } from "./status.js"

const EVENTS = [
  ...["session.status", "session.updated", "message.updated", "message.removed"],
  ...["permission.asked", "permission.replied", "question.asked", "question.replied", "question.rejected"],
]
const OR_THROW = { throwOnError: true }

const questionOf = ({ question, options, multiple }) => ({ text: question, options, takes_several: multiple })

async function tui(api) {
  const { client } = api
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
    const permissions = session.permission(id).map((asked) => {
      const { tool, state } = partOf(asked) ?? {}
      return { ...asked, kind: "permission", tool, state, diff: asked.metadata.diff }
    })
    const forms = session.question(id).map((asked) => ({
      ...asked,
      kind: partOf(asked)?.tool === "plan_exit" ? "plan" : "question",
      questions: asked.questions.map(questionOf),
    }))
    return [...permissions, ...forms]
  }

  function answer({ id, sessionID, questions }, allows, answers, message) {
    const to = { requestID: id, directory: session.get(sessionID).directory }
    if (!questions) return client.permission.reply({ ...to, reply: allows ? "once" : "reject", message }, OR_THROW)
    return allows ? client.question.reply({ ...to, answers }, OR_THROW) : client.question.reject(to, OR_THROW)
  }

  function partOf({ tool }) {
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

  function lastReply(id) {
    const replies = session.messages(id).filter((each) => each.role === "assistant" && !each.summary)
    return replies.flatMap((each) => api.state.part(each.id)).findLast((part) => part.type === "text")?.text
  }

  // Without these, a prompt would go to the default agent and model: out of Plan, for one.
  function asBefore(sessionID) {
    const { agent, model } = session.get(sessionID)
    return { sessionID, agent, model: { providerID: model.providerID, modelID: model.id }, variant: model.variant }
  }

  function command(id, name, rest) {
    const { model, ...same } = asBefore(id)
    const fields = { ...same, model: `${model.providerID}/${model.modelID}`, command: name, arguments: rest }
    return client.session.command(fields, OR_THROW)
  }

  const extension = follow({
    ...{ shown, family, requests, retry, outcome, gauge, answer, lastReply, command },
    isRunning: (id) => (session.status(id)?.type ?? "idle") !== "idle",
    agentOf: (id) => session.get(id).agent,
    turn: (id) => session.messages(id).findLast((each) => each.role === "user")?.id,
    prompt: (id, text) => client.session.promptAsync({ ...asBefore(id), parts: [{ type: "text", text }] }, OR_THROW),
    compact: (sessionID) => client.session.summarize({ sessionID, ...asBefore(sessionID).model }, OR_THROW),
    stop: (sessionID) => client.session.abort({ sessionID }, OR_THROW),
  })
  for (const name of EVENTS) {
    api.event.on(name, (event) => {
      heardOf.add(event.properties?.sessionID)
      extension.changed()
    })
  }
  api.lifecycle.onDispose(extension.close)
}

export default { id: "ringdeck", tui }
