// The session's own numbers, saved in ringdeck's state folder at each change, with no conversation text.
// Only the session's end waits for a save, and without that folder nothing is written.

const STATE = "<folder>"
const SNAPSHOTS = `${STATE}/snapshots`
const USAGE = `${STATE}/usage.json`
const PLAN_PERIODS = ["five_hour", "seven_day"]
const CACHE_SECONDS = { "5m": 300, "1h": 3600 }
// A measurement costs Claude Code some milliseconds, so a turn's events share one, out of the turn's way.
const TURN_PAUSE_MS = 200
const TYPING_PAUSE_MS = 500
const READER_PAUSE_MS = 100
const KEPT_FOR_MS = 30 * 24 * 3600 * 1000

let pid, numbers, usedAt
let jobs = Promise.resolve()
let measureAt = 0
let hasReplied = false
let isRetrying = false
let isTyping = false
let hasEnded = false

const now = () => Date.now() / 1000

// Runs one job at a time, so that an older save never lands on a newer one.
function enqueue(job) {
  if (!hasEnded) jobs = jobs.then(job).catch(() => {})
}

async function write($, path, content) {
  if (!numbers || !(await $.fs.exists(STATE))) return
  const draft = `${SNAPSHOTS}/.mod.${pid}.tmp`
  const replace = () => $.fs.rename(draft, path)
  await $.fs.write(draft, JSON.stringify({ format: 1, ...content }))
  // Windows refuses to replace a file while ringdeck reads it.
  await replace().catch(() => $.clock.sleep(READER_PAUSE_MS).then(replace))
}

async function measure($) {
  pid ??= (await $.process.hookEnv()).CLAUDE_PID
  const savedAt = now()
  const sessionId = await $.session.id()
  const { context, promptCache } = await $.session.usage({ breakdown: "summary" })
  const { model, rawMaxTokens, categories, isAutoCompactEnabled } = context.breakdown
  // Its own `autoCompactThreshold` is set for models that never compact too.
  const buffer = isAutoCompactEnabled && categories.find((category) => category.kind === "buffer")
  const focus = await $.state.get({ plugin: "engine", key: "focus" })
  numbers = {
    saved_at: savedAt,
    session_id: sessionId,
    model,
    tokens: context.tokens || null,
    window: rawMaxTokens,
    // Plan mode may borrow another model, whose whole window is not told.
    model_window: model === (await $.session.model()) ? context.window : null,
    compacts_at: buffer ? rawMaxTokens - buffer.tokens : null,
    cache_expires_at: Math.ceil(promptCache?.expiresAt / 1000) || null,
    cache_lifetime: CACHE_SECONDS[promptCache?.ttl],
    retrying: isRetrying,
    has_keyboard: { focused: true, blurred: false }[focus.value],
  }
  await saveSnapshot($)
}

function saveSnapshot($) {
  return write($, `${SNAPSHOTS}/mod.${pid}.json`, { ...numbers, used_at: usedAt })
}

// Adds this reply's plan usage to the file that state/usage.py describes. A save that another overwrites is
// made good by the next reply.
async function saveUsage($, limits) {
  const claudeDir = $.plugin.root.replace(/[\\/]skills[\\/][^\\/]+$/, "")
  const { realPath } = await $.fs.stat(claudeDir, { resolve: true })
  const stored = await $.fs.read(USAGE).then(JSON.parse).catch(() => null)
  if (stored?.format > 1) return
  const ledgers = { ...stored?.folders?.[realPath] }
  for (const { kind, percentUsed, resetsAt } of limits) {
    const sample = [Math.min(percentUsed, 100), Date.parse(resetsAt) / 1000, now()]
    ledgers[kind] = [{ ...ledgers[kind]?.[0], mod: sample }]
  }
  await write($, USAGE, { folders: { ...stored?.folders, [realPath]: ledgers } })
}

// A session that was killed could not remove its own.
async function removeOldSnapshots($) {
  for (const { name, kind, mtimeMs } of await $.fs.list(SNAPSHOTS)) {
    const isOld = kind === "file" && Date.now() - mtimeMs > KEPT_FOR_MS
    if (isOld && /^\.?mod\.\d+\./.test(name)) await $.fs.remove(`${SNAPSHOTS}/${name}`)
  }
}

function measureWithin($, ms) {
  const dueIn = measureAt - Date.now()
  if (dueIn > 0 && dueIn <= ms) return
  measureAt = Date.now() + ms
  $.clock.after(ms, () => enqueue(() => measure($)))
}

async function measureAfter($, e, next) {
  const result = await next(e)
  hasReplied = false
  measureWithin($, 1)
  return result
}

function measureInTurn($, e, next) {
  measureWithin($, TURN_PAUSE_MS)
  return next(e)
}

export function saveNumbers(on) {
  on("session.start", ($, e, next) => {
    enqueue(() => removeOldSnapshots($))
    return measureAfter($, e, next)
  })
  on("session.load", measureAfter)
  on("session.compact", measureAfter)
  on("command.run", measureAfter)
  on("config.set", measureAfter)
  on("classic.ConfigChange", measureAfter)
  on("classic.PostModelSwitch", measureAfter)
  on("state.set", { plugin: "engine", key: "mode" }, measureAfter)
  on("session.state", ($, e, next) => {
    isRetrying = false
    return measureInTurn($, e, next)
  })
  // This notice, which reaches no transcript, comes before each wait for a retry.
  on("session.append", { door: "notice" }, ($, e, next) => {
    isRetrying ||= e.message.name === "api_error" && e.agentId === undefined
    return measureInTurn($, e, next)
  })
  on("session.append", { door: "response" }, async ($, e, next) => {
    const result = await next(e)
    if (e.agentId !== undefined) return result
    // The first request after a change can bring another window, which a hook may ask ringdeck for at once.
    measureWithin($, hasReplied ? TURN_PAUSE_MS : 1)
    hasReplied = true
    isRetrying = false
    return result
  })
  on("session.measure", ($, e, next) => {
    const limits = e.rateLimits.filter((limit) => PLAN_PERIODS.includes(limit.kind) && limit.resetsAt)
    // A session repeats what its last reply said, however old. A new one cost something, or was refused.
    const isNew = e.changed.includes("cost") || limits.some((limit) => limit.percentUsed >= 100)
    if (isNew && limits.length) enqueue(() => saveUsage($, limits))
    return measureInTurn($, e, next)
  })
  on("state.set", { plugin: "engine", key: "focus" }, ($, e, next) => {
    if (e.value === "focused" && e.previous !== "focused") usedAt = now()
    return measureAfter($, e, next)
  })
  on("prompt.edit", ($, e, next) => {
    usedAt = now()
    if (!isTyping) {
      isTyping = true
      $.clock.after(TYPING_PAUSE_MS, () => {
        isTyping = false
        enqueue(() => saveSnapshot($))
      })
    }
    return next(e)
  })
  on("session.end", async ($, e, next) => {
    // After these two, the process goes on with another conversation.
    if (e.reason === "clear" || e.reason === "resume") return next(e)
    enqueue(() => $.fs.remove(`${SNAPSHOTS}/mod.${pid}.json`))
    hasEnded = true
    await jobs
    return next(e)
  })
}
