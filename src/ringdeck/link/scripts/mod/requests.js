// Requests, under the `answer` consent. Each is open beside its dialog, and whoever answers first decides.
import { asksOf, decisionFor } from "./translate.js"

// A hook on a web fetch or search would keep it from moving to the background.
const HOOKED_TOOLS = /^(?!WebFetch$|WebSearch$)/
const NO_RULES = [{ type: "addRules", behavior: "allow", rules: [], destination: "session" }]
const SPENT = "This call has already been run or refused."

const calls = new Map() // those in progress that may ask, by id
const spent = new Set() // the ids of answered calls that may run no more
let changed
let hasTerminal

export function hookRequests(on, onChange, isInteractive) {
  changed = onChange
  hasTerminal = isInteractive
  on("tool.check", noteCheck).catch(($, e, next) => next(e))
  on("classic.PermissionRequest", ask).catch(($, e, next) => next(e))
  on("tool.call", { tool: HOOKED_TOOLS }, followCall).catch(($, e, next) => next(e))
  on("tool.run", { tool: HOOKED_TOOLS }, noteRun).catch(($, e, next) => next(e))
}

export function openRequests() {
  return [...calls.values()].filter((call) => call.request).map((call) => call.request)
}

// Returns what became of the call, which may be the terminal's doing.
export async function answer(command) {
  const call = [...calls.values()].find(({ request }) => request?.id === command.request_id)
  if (!call) return "late"
  call.decision = decisionFor(call.event, command)
  if (!command.allows) spent.add(call.tool_use_id) // or a Yes in the same moment could start it
  close(call)
  if (HOOKED_TOOLS.test(call.tool)) return await call.outcome.promise
  return command.allows ? "allowed" : "denied"
}

// Nothing tells when the dialog of a tool that is not hooked has closed, until the session stops waiting.
export function closeWebRequests() {
  for (const [id, call] of calls) if (!HOOKED_TOOLS.test(call.tool)) forget(id)
}

function callWith(id) {
  if (!calls.has(id)) calls.set(id, { closed: Promise.withResolvers(), outcome: Promise.withResolvers() })
  return calls.get(id)
}

function close(call, outcome) {
  if (call.request) changed()
  call.request = undefined
  call.isClosed = true
  call.closed.resolve()
  if (outcome) call.outcome.resolve(outcome)
}

function forget(id) {
  close(callWith(id), "denied")
  calls.delete(id)
}

// A request does not name its call, but this check comes just before it. `claude -p` has no approver.
async function noteCheck($, e, next) {
  const verdict = await next(e)
  // To hold a subagent's request would hide its dialog in a terminal.
  const isHeld = !e.agentId || !hasTerminal
  const canAnswer = e.approver && e.tool_use_id && (isHeld || HOOKED_TOOLS.test(e.tool))
  if (verdict.decision !== "ask" || !canAnswer) return verdict
  const call = callWith(e.tool_use_id)
  if (call.rechecks && isSameCall(e, call)) return { decision: "allow" }
  if (!call.event) Object.assign(call, e, { isHeld, reason: verdict.reason })
  return verdict
}

async function ask($, e, next) {
  const asked = { tool: e.tool_name, input: e.tool_input, agentId: e.agent_id }
  const isDue = (call) => (call.isRepeated ? !call.rechecks : !call.event && !call.isClosed)
  const call = [...calls.values()].find((each) => isDue(each) && isSameCall(asked, each))
  if (!call) return next(e)
  if (call.isRepeated) {
    call.rechecks = true
    return { decision: { updatedPermissions: NO_RULES, ...call.decision } }
  }
  call.event = e
  const asks = await asksOf($, e, call.reason)
  if (!call.isClosed) call.request = { id: crypto.randomUUID(), asks, subagent: call.agentId && e.agent_type }
  changed()
  if (!call.isHeld) return next(e)
  try {
    const result = await Promise.race([call.closed.promise, next(e)]) // the user's own hooks may decide
    if (result && !result.decision) await waitFor($, call.closed.promise)
    return call.decision ? { decision: call.decision } : (result ?? {})
  } finally {
    close(call)
  }
}

function isSameCall(a, b) {
  return a.tool === b.tool && a.agentId === b.agentId && JSON.stringify(a.input) === JSON.stringify(b.input)
}

// A hook may take ten seconds, not counting its calls on `$`. So this reads from a program that says nothing.
async function waitFor($, promise) {
  const windows = await $.env.get("SystemRoot")
  const argv = windows ? [`${windows}/System32/findstr.exe`, "x"] : ["/bin/sh", "-c", "read line"]
  const { token } = await $.process.open({ argv, cwd: "/" })
  $.process.read({ token }).catch(() => {})
  await promise
  $.process.close({ token }).catch(() => {})
}

async function followCall($, e, next) {
  const call = callWith(e.tool_use_id)
  try {
    const attempt = next(e)
    await Promise.race([attempt, call.closed.promise])
    if (call.isHeld || !call.decision) return await attempt
    if (call.decision.behavior === "allow") return await repeat(call, attempt, () => next(e))
    return { deny: call.decision.message }
  } finally {
    forget(e.tool_use_id)
  }
}

// A request that is not held can be allowed only in a second attempt at its call. That answer changes the
// rules, if only by an empty list, so the first one's dialog is checked again and closes. Only one may run.
async function repeat(call, attempt, attemptAgain) {
  const isReal = (result) => !(result.isError && result.text?.endsWith(SPENT))
  call.isRepeated = true
  const attempts = [attempt, attemptAgain()]
  const first = await Promise.race(attempts)
  return isReal(first) ? first : (await Promise.all(attempts)).find(isReal)
}

function noteRun($, e, next) {
  if (spent.has(e.tool_use_id)) return { deny: SPENT }
  const call = calls.get(e.tool_use_id)
  if (call?.isRepeated) spent.add(e.tool_use_id)
  if (call) close(call, "allowed")
  return next(e)
}
