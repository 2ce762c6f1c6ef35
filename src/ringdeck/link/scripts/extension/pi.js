// Pi's extension. A run with no terminal gets no key.
import { startExtension } from "./extension.js"
import { errorKind } from "./status.js"

const TOO_LONG = [400, 413] // such a reply is taken out of the context too, but no retry follows

export default function (pi) {
  let context
  let usage
  let countedAt
  let extension
  let turns = 0
  let dialog
  let response // the newest from the model's API
  let failures = 0 // in a row, in this turn
  let outcome = {} // of the last turn

  function status() {
    // Counting goes through the whole conversation, so it is done only when that or the model has changed.
    const now = `${context.sessionManager.getLeafId()} ${context.model?.provider}/${context.model?.id}`
    if (now !== countedAt) usage = context.getContextUsage()
    countedAt = now
    return {
      session_id: context.sessionManager.getSessionId(),
      cwd: context.cwd,
      name: pi.getSessionName(),
      ...activity(),
      model: context.model?.id,
      tokens_used: usage?.tokens || null,
      tokens_total: usage?.contextWindow,
      compacts_at: usage && compactionPoint(usage.contextWindow),
    }
  }

  function activity() {
    // A dialog while it is idle is one that the user has opened.
    if (context.isIdle()) return { state: "idle", ...outcome }
    if (dialog) return { state: "waiting", waiting_for: dialog === "confirm" ? "permission" : "other" }
    if (!isRetrying()) return { state: "working" }
    const { baseDelayMs = 2000, maxAgentDelayMs = 60_000 } = pi.getSettings?.().retry ?? {}
    const delayMs = Math.min(baseDelayMs * 2 ** (failures - 1), maxAgentDelayMs)
    return { ...outcome, state: "working", retries_at: outcome.failed_at + delayMs / 1000 }
  }

  // No event tells of a retry's wait, or of Esc in it. But Pi first takes the failed reply out of the context.
  function isRetrying() {
    if (!failures || !outcome.error || TOO_LONG.includes(response?.status)) return false
    return context.sessionManager.getLeafEntry()?.type === "context_edit"
  }

  function failure() {
    const now = Date.now() / 1000
    const resetsAt = now + Number(response?.headers["retry-after"])
    return { state: "error", error: errorKind(response?.status), failed_at: now, resets_at: resetsAt || null }
  }

  function compactionPoint(window) {
    const settings = pi.getSettings?.().compaction ?? {}
    const forModel = settings.modelOverrides?.[`${context.model?.provider}/${context.model?.id}`]
    const point = window - (forModel?.reserveTokens ?? settings.reserveTokens ?? 16384)
    return settings.enabled === false || point <= 0 ? null : point
  }

  // Pi asks no permission of its own, so it has acts but no requests.
  function describe() {
    const session = { pid: process.pid, session_id: context.sessionManager.getSessionId(), turn: `${turns}` }
    if (dialog) return session
    if (!context.isIdle()) return { ...session, acts: ["stop"] }
    const reply = context.sessionManager.getBranch().findLast((entry) => entry.message?.role === "assistant")
    const lastReply = reply?.message.content.findLast((part) => part.type === "text")?.text
    return { ...session, acts: ["compact", "prompt"], last_reply: lastReply }
  }

  function act({ kind, text }) {
    if (kind === "stop") return context.abort()
    if (kind === "compact") return new Promise((onComplete, onError) => context.compact({ onComplete, onError }))
    // Pi would send a command of its own interface, such as /new, to the model.
    const [, command] = text.match(/^\/(\S+)/) ?? []
    if (command && !pi.getCommands().some(({ name }) => name === command)) throw new Error("No such command.")
    return pi.sendUserMessage(text, { expandPromptTemplates: true })
  }

  // A handler returns nothing, since Pi would act on a result.
  function on(name, handle = () => {}) {
    pi.on(name, (event, newest) => {
      if (newest.mode !== "tui") return
      context = newest
      handle(event)
      extension?.changed()
    })
  }

  on("session_start", () => (extension ??= startExtension("pi", status, { describe, act })))
  // When another session follows, the key should not go and come.
  on("session_shutdown", ({ reason }) => extension?.close({ keepFile: reason !== "quit" && reason !== "reload" }))
  on("before_agent_start", () => turns++)
  on("turn_start", () => {
    response = undefined
    outcome = {}
  })
  on("after_provider_response", (event) => (response = event))
  on("turn_end", (event) => {
    failures = event.message?.stopReason === "error" ? failures + 1 : 0
    if (failures) outcome = failure()
  })
  on("agent_settled", (event) => {
    if (event.aborted || isRetrying()) outcome = {}
    else if (!outcome.error) outcome = { finished_at: Date.now() / 1000 }
    failures = 0
  })
  on("session_before_compact", () => (failures = 0))
  on("ui_prompt_start", (event) => (dialog = event.kind))
  on("ui_prompt_end", () => (dialog = undefined))
  on("session_tree", () => (outcome = {}))
  for (const name of ["agent_end", "message_end", "model_select"]) on(name)
  for (const name of ["session_compact", "session_compact_failed", "session_info_changed"]) on(name)
}
