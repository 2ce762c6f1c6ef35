// OpenCode 2's extension, which is a plugin of its terminal interface.
import { follow, totalOf } from "./opencode.js"
import { errorKind } from "./status.js"

const LONGEST_WAIT_MS = 900_000 // it tries again after this, even if the API has named a later time

const isReply = (message) => message.type === "assistant"
const takesSeveral = (field) => field.type === "multiselect"
const questionOf = (field) => ({ text: field.description, options: field.options, takes_several: takesSeveral(field) })

function setup({ client, data, ui }) {
  const { session } = data

  function shown() {
    const route = ui.router.current()
    const id = route.type === "session" ? session.root(route.sessionID) : undefined
    const info = id && session.get(id)
    return { id, title: info?.title, cwd: (info?.location ?? data.location.default()).directory }
  }

  function requests(id) {
    return [...(session.permission.list(id) ?? []).map(permissionOf), ...(session.form.list(id) ?? []).map(formOf)]
  }

  function permissionOf({ id, sessionID, action, resources, metadata, source }) {
    const call = session.message.get(sessionID, source?.messageID)?.content.find((part) => part.id === source.id)
    const asked = { id, sessionID, kind: "permission", permission: action, patterns: resources }
    return { ...asked, tool: call?.name, state: call?.state, diff: metadata?.files?.[0]?.patch }
  }

  function formOf({ id, sessionID, metadata, fields }) {
    if (metadata?.kind !== "question") return { kind: "other" } // an MCP server's, with fields of any type
    return { id, sessionID, kind: "question", fields, questions: fields.map(questionOf) }
  }

  function answer({ id, sessionID, fields }, allows, labels, message) {
    const decision = allows ? "once" : "reject"
    if (!fields) return client.permission.reply({ sessionID, requestID: id, decision, message })
    if (!allows) return client.session.form.cancel({ sessionID, formID: id, message })
    const entries = fields.map((field, at) => [field.key, takesSeveral(field) ? labels[at] : labels[at][0]])
    return client.session.form.reply({ sessionID, formID: id, answer: Object.fromEntries(entries) })
  }

  function retry(id) {
    const { at, error } = session.message.list(id).findLast(isReply)?.retry ?? {}
    if (!error) return null
    const resetsAt = at + Math.max(0, (error.retryAfterMs ?? 0) - LONGEST_WAIT_MS)
    return { error: errorKind(error.status), retries_at: at / 1000, resets_at: resetsAt / 1000 }
  }

  // A turn ends with an `idle` message, unless a request of it was refused.
  function outcome(id) {
    const turns = session.message.list(id).filter((each) => /^(user|assistant|compaction|idle)$/.test(each.type))
    const [step, end] = [turns.at(-2), turns.at(-1)]
    if (end?.outcome === "failed") return { state: "error", error: errorKind((end.error ?? step?.error)?.status) }
    const hasFinished = end?.outcome === "succeeded" && step?.reason !== "manual"
    const shells = data.shell.list(session.get(id)?.location)
    const hasShell = shells.some((each) => each.status === "running" && each.metadata.sessionID === id)
    return { finished_at: hasFinished ? end.time.created / 1000 : null, background: hasShell ? "shell" : null }
  }

  // Its number is that of the newest reply that is neither undone nor compacted.
  // Its compaction point is left out, since the setting comes only with the rest of the config, API keys and all.
  function gauge(id) {
    const { location, revert } = session.get(id) ?? {}
    const messages = session.message.list(id)
    const end = revert ? messages.findIndex((each) => each.id === revert.messageID) : messages.length
    const isSummary = (each) => each.type === "compaction" && each.status === "completed"
    const reply = messages.findLast((each, at) => at < end && (isReply(each) ? each.tokens : isSummary(each)))
    if (reply?.type !== "assistant") return {}
    const { providerID, id: model } = reply.model
    const models = data.location.model.list(location) ?? []
    const known = models.find((each) => each.providerID === providerID && each.id === model)
    return { model, tokens_used: totalOf(reply.tokens) || null, tokens_total: known?.limit.context || null }
  }

  function lastReply(id) {
    const parts = session.message.list(id).filter(isReply).flatMap((reply) => reply.content)
    return parts.findLast((part) => part.type === "text")?.text
  }

  const extension = follow({
    ...{ shown, requests, retry, outcome, gauge, answer, lastReply },
    family: (id) => [...new Set([id, ...session.family(id)])],
    isRunning: (id) => session.status(id) === "running",
    agentOf: (id) => session.get(id)?.agent,
    turn: (id) => session.message.list(id).findLast((each) => each.type === "user")?.id,
    prompt: (sessionID, text) => client.session.prompt({ sessionID, text }),
    command: (sessionID, name, text) => client.session.command({ sessionID, name, text }),
    compact: (sessionID) => client.session.compact({ sessionID }),
    stop: (sessionID) => client.session.interrupt({ sessionID }),
  })
  data.listen(({ details }) => details.type.endsWith(".delta") || extension.changed())
  return extension.close
}

export default { id: "ringdeck", setup }
