// The three acts, under the `control` consent: compact the session, stop it, or send it a prompt.

const ROWS_SEARCHED_FOR_REPLY = 20

let turn = "" // the id of the main conversation's newest
let isTurnRunning = false
let isActing = false
const commands = new Set() // the Bash calls that this turn waits for

export function hookActs(on, changed) {
  on("turn.start", ($, e, next) => {
    if (e.agentId === undefined) {
      turn = e.turnId
      isTurnRunning = true
    }
    changed()
    return next(e)
  })
  on("turn.complete", ($, e, next) => {
    if (e.turnId === turn) isTurnRunning = false
    changed()
    return next(e)
  })
  on("tool.call", { tool: "Bash" }, async ($, e, next) => {
    if (e.agentId !== undefined || e.run_in_background) return next(e)
    const call = next(e)
    commands.add(call)
    return await call.finally(() => commands.delete(call))
  }).catch(($, e, next) => next(e))
}

export async function describeActs($) {
  const status = (await $.session.info()).state?.status
  // Stop would close a dialog, and the other two would run whenever it closes.
  if (status === "waiting") return { turn }
  if (isTurnRunning || (await runningSubagents($)).length) return { turn, acts: ["stop"] }
  if (status !== "idle" || isActing) return { turn }
  const rows = await $.session.messages({ last: ROWS_SEARCHED_FOR_REPLY })
  const reply = rows.findLast(({ role, text }) => role === "assistant" && text)
  return { turn, acts: ["compact", "prompt"], last_reply: reply?.text }
}

export async function act($, { kind, text }) {
  if (kind === "stop") return await stop($)
  isActing = true
  try {
    await send($, kind === "compact" ? "/compact" : text)
  } finally {
    isActing = false
  }
}

async function send($, text) {
  const [, command, args] = text.match(/^\s*\/(\S+)\s*(.*)/s) ?? []
  if (command) return await $.command.run({ command, args })
  const { drop } = await $.prompt.submit({ text, asUser: true })
  if (drop !== undefined) throw new Error("A hook has dropped the prompt.")
}

async function stop($) {
  const running = [...commands]
  if (isTurnRunning) await $.turn.abort({ turnId: turn })
  // That has moved each running command to the background, where it would go on.
  const moved = (await Promise.allSettled(running)).map((call) => call.value?.result?.backgroundTaskId)
  const subagents = (await runningSubagents($)).map(({ id }) => id)
  for (const task of [...moved, ...subagents]) {
    if (task) await $.tool.call({ tool: "TaskStop", task_id: task })
  }
}

async function runningSubagents($) {
  const agents = await $.agent.list()
  return agents.filter(({ kind, taskStatus }) => kind === "local_agent" && taskStatus === "running")
}
