export default function (pi) {
  let context
  let usage
  let countedAt
  let timer
  let dialog
  let httpStatus
  let isWorking = false
  let outcome = {} // of the last turn

  const file = statusFile("pi", () => {
    // Counting goes through the whole conversation, so it is done only when that or the model has changed.
    const now = `${context.sessionManager.getLeafId()} ${context.model?.provider}/${context.model?.id}`
    if (now !== countedAt) usage = context.getContextUsage()
    countedAt = now
    return {
      session_id: context.sessionManager.getSessionId(),
      cwd: context.cwd,
      ...activity(),
      model: context.model?.id,
      tokens_used: usage?.tokens || null,
      tokens_total: usage?.contextWindow,
      compacts_at: usage && compactionPoint(usage.contextWindow),
    }
  })

  function activity() {
    // A dialog while it is idle is one that the user has opened.
    if (!isWorking) return { state: "idle", ...outcome }
    if (!dialog) return { state: "working" }
    return { state: "waiting", waiting_for: dialog === "confirm" ? "permission" : "other" }
  }

  function compactionPoint(window) {
    const settings = pi.getSettings?.().compaction ?? {}
    const forModel = settings.modelOverrides?.[`${context.model?.provider}/${context.model?.id}`]
    const point = window - (forModel?.reserveTokens ?? settings.reserveTokens ?? 16384)
    return settings.enabled === false || point <= 0 ? null : point
  }

  // A handler returns nothing, since Pi would act on a result. A run with no terminal gets no key.
  function on(name, handle = () => {}) {
    pi.on(name, (event, newest) => {
      if (newest.mode !== "tui") return
      context = newest
      handle(event)
      file.changed()
    })
  }

  on("session_start", () => {
    // No event tells that a `!command` has added its output.
    timer ??= setInterval(() => isWorking || file.changed(), 3000).unref()
  })
  on("session_shutdown", (event) => {
    clearInterval(timer)
    // When another session follows, the key should not go and come.
    file.close({ keepFile: event.reason !== "quit" && event.reason !== "reload" })
  })
  on("agent_start", () => (isWorking = true))
  on("turn_start", () => (httpStatus = undefined))
  on("after_provider_response", (event) => (httpStatus = event.status))
  on("turn_end", (event) => {
    outcome = event.message?.stopReason === "error" ? { state: "error", error: errorKind(httpStatus) } : {}
  })
  on("agent_settled", (event) => {
    isWorking = false
    if (event.aborted) outcome = {}
    else if (!outcome.error) outcome = { finished_at: Date.now() / 1000 }
  })
  on("ui_prompt_start", (event) => (dialog = event.kind))
  on("ui_prompt_end", () => (dialog = undefined))
  on("session_tree", () => (outcome = {}))
  for (const name of ["message_end", "session_compact", "model_select"]) on(name)
}
