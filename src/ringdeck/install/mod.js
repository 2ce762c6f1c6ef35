// ringdeck's mod lets a key on your Stream Deck compact this session, stop its turn or send it a prompt.
// It knows only those three acts, and takes them only from a socket in a folder that is yours alone.
// `ringdeck control uninstall` removes it.

const FIRST_RETRY_MS = 1_000
const SLOWEST_RETRY_MS = 25_000
const LONGEST_REQUEST_MS = 600_000
const PRINT_IF_PRIVATE = 'test -O "$1" && command -p find "$1" -prune -type d -perm -700 ! -perm -020 ! -perm -002'

let turnId // of the main conversation's running turn
let isActing = false
const commands = new Set() // the Bash calls that this turn waits for

async function post($, folder, path, body = null) {
  const reply = await $.http.fetch(`http://ringdeck${path}`, {
    method: "POST",
    body: JSON.stringify(body),
    socketPath: `${folder}/socket`,
    timeoutMs: LONGEST_REQUEST_MS,
  })
  return JSON.parse(reply.text)
}

async function listen($) {
  await $.session.info() // a Claude Code that lacks this cannot tell of an open dialog, and so gets no acts
  const folder = `${await $.env.get("HOME")}/.local/state/ringdeck/acts`
  let retryMs = FIRST_RETRY_MS
  for (;;) {
    const askedAt = Date.now()
    try {
      if (await post($, folder, "/wait")) await claim($, folder)
      retryMs = FIRST_RETRY_MS
    } catch {
      // A long wait that breaks off means that a ringdeck has just stopped, and another may take over.
      if (Date.now() - askedAt > retryMs) retryMs = FIRST_RETRY_MS
      await $.clock.sleep(retryMs)
      retryMs = Math.min(2 * retryMs, SLOWEST_RETRY_MS)
    }
  }
}

async function claim($, folder) {
  const check = await $.process.run(["/bin/sh", "-c", PRINT_IF_PRIVATE, "sh", folder], { cwd: "/" })
  if (!check.stdout) throw new Error("Another user could have made the socket.")
  const session = await $.session.id()
  const askedAt = Date.now()
  const act = await post($, folder, "/claim", { session })
  if (!act) return
  // Nothing waits for this, since a compaction can take minutes.
  perform($, act, session, askedAt + act.msLeft)
    .catch(() => "failed")
    .then((stage) => post($, folder, "/report", { id: act.id, stage }))
    .catch(() => {})
}

// Does the act now or never, and returns how it ended.
async function perform($, act, session, deadline) {
  const status = (await $.session.info()).state?.status
  if (session !== (await $.session.id()) || Date.now() > deadline) return "late"
  // Stop would close a dialog, and the other two would run whenever it closes.
  if (status === "waiting") return "dialog"
  if (act.kind === "stop") return await stop($)
  if (status !== "idle" || turnId || isActing) return "busy"
  isActing = true
  try {
    if (act.kind === "compact") {
      await $.command.run({ command: "compact" })
      return "ended"
    }
    if (act.kind === "prompt") {
      const sent = await $.prompt.submit({ text: act.text, asUser: true })
      return sent.drop === undefined ? "ended" : "failed"
    }
    return "failed"
  } finally {
    isActing = false
  }
}

async function stop($) {
  if (!turnId) return "no turn"
  const running = [...commands]
  await $.turn.abort({ turnId })
  // That has moved each running command to the background, where it would go on.
  for (const call of await Promise.allSettled(running)) {
    const task = call.value?.result?.backgroundTaskId
    if (task) await $.tool.call({ tool: "TaskStop", task_id: task })
  }
  return "ended"
}

export function register(on) {
  on("session.start", ($, e, next) => {
    // An open request would keep `claude -p` from exiting.
    if (e.isInteractive) $.clock.after(1, () => void listen($).catch(() => {}))
    return next(e)
  })
  on("turn.start", ($, e, next) => {
    if (e.agentId === undefined) turnId = e.turnId
    return next(e)
  })
  on("turn.complete", ($, e, next) => {
    if (e.turnId === turnId) turnId = undefined
    return next(e)
  })
  on("tool.call", { tool: "Bash" }, async ($, e, next) => {
    if (e.agentId !== undefined || e.run_in_background) return next(e)
    const call = next(e)
    commands.add(call)
    try {
      return await call
    } finally {
      commands.delete(call)
    }
  }).catch(($, e, next) => next(e))
}
