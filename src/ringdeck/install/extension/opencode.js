async function tui(api) {
  const { session } = api.state
  const askers = new Set() // sessions that have asked the user something, subagents' too

  const file = statusFile("opencode", () => {
    const id = rootOf(api.route.current.params?.sessionID)
    const cwd = (id && session.get(id)?.directory) || api.state.path.directory || process.cwd()
    if (!id) return { session_id: "none", cwd, state: "idle" }
    return { session_id: id, cwd, ...activity(id), ...gauge(id) }
  })

  function rootOf(id) {
    const parent = id && session.get(id)?.parentID
    return parent ? rootOf(parent) : id
  }

  function activity(id) {
    const family = [id, ...askers].filter((asker) => rootOf(asker) === id)
    for (const kind of ["permission", "question"]) {
      if (family.some((asker) => session[kind](asker).length)) return { state: "waiting", waiting_for: kind }
    }
    if ((session.status(id)?.type ?? "idle") !== "idle") return { state: "working" }
    const { error, time } = session.messages(id).at(-1) ?? {}
    if (!error) return { state: "idle", finished_at: time?.completed && time.completed / 1000 }
    if (error.name === "MessageAbortedError") return { state: "idle" }
    if (error.name === "ProviderAuthError") return { state: "error", error: "auth" }
    return { state: "error", error: errorKind(error.data?.statusCode) }
  }

  function gauge(id) {
    const reply = session.messages(id).findLast((each) => each.role === "assistant" && each.tokens.output > 0)
    if (!reply) return {}
    const { input, output, reasoning, cache } = reply.tokens
    const provider = api.state.provider.find((each) => each.id === reply.providerID)
    const limit = provider?.models[reply.modelID]?.limit
    return {
      model: reply.modelID,
      tokens_used: input + output + reasoning + cache.read + cache.write,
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

  for (const kind of ["permission", "question"]) {
    api.event.on(`${kind}.asked`, (event) => askers.add(event.properties?.sessionID))
    for (const end of ["asked", "replied", "rejected"]) api.event.on(`${kind}.${end}`, file.changed)
  }
  for (const name of ["session.status", "message.updated", "message.removed"]) {
    api.event.on(name, file.changed)
  }
  // No event tells that the user has gone to another session.
  const timer = setInterval(file.changed, 1000).unref()
  api.lifecycle.onDispose(() => {
    clearInterval(timer)
    file.close()
  })
  file.changed()
}

export default { id: "ringdeck", tui }
