// Claude Code's end of the link. It hooks only what a consent needs, so with none it does nothing.
import { openLink, readConsents } from "../link.js"
import { act, describeActs, hookActs } from "./acts.js"
import { answer, closeWebRequests, hookRequests, openRequests } from "./requests.js"

const LONGEST_POST_MS = 600_000
// A message costs Claude Code some milliseconds. So all but a request waits, out of the way of a turn's start.
const TURN_PAUSE_MS = 200

let link
let isPausing = false
const changed = () => void link?.changed()

function changedInTurn($) {
  if (isPausing) return
  isPausing = true
  $.clock.after(TURN_PAUSE_MS, () => {
    isPausing = false
    changed()
  })
}

export function takeCommands(on) {
  // An event's second hook must have a matcher, and `{}` matches all.
  on("session.start", {}, async ($, e, next) => {
    const host = await hostOf($)
    const consents = await readConsents(host)
    if (consents.answer) hookRequests(on, changed, e.isInteractive)
    if (consents.control) hookActs(on, () => changedInTurn($))
    if (consents.answer || consents.control) {
      link = openLink(host, await agentOf($, consents))
      hookChanges(on)
    }
    return next(e)
  })
}

function hookChanges(on) {
  on("session.state", {}, ($, e, next) => {
    if (e.status !== "waiting") closeWebRequests()
    changedInTurn($)
    return next(e)
  })
  on("classic.SessionStart", {}, ($, e, next) => {
    changed()
    return next(e)
  }).catch(($, e, next) => next(e))
}

async function agentOf($, consents) {
  const pid = Number((await $.process.hookEnv()).CLAUDE_PID)
  return {
    describe: async () => ({
      pid,
      session_id: await $.session.id(),
      ...(consents.control && (await describeActs($))),
      ...(consents.answer && { requests: openRequests() }),
    }),
    answer,
    act: (command) => act($, command),
  }
}

async function hostOf($) {
  return {
    home: await $.env.get("HOME"),
    consentsFile: `${$.plugin.root}/consents.json`,
    exists: (path) => $.fs.exists(path).catch(() => false),
    read: (path) => $.fs.read(path),
    sleep: (ms, signal) => $.clock.sleep(ms, { signal }),
    run: (argv, input, signal) => textOf($.process.spawn({ argv, input, cwd: "/" }), signal),
    // A held `$.http.fetch` would keep `claude -p` and an editor's session from exiting.
    post(socketPath, path, body, signal) {
      const options = { method: "POST", body, socketPath, timeoutMs: LONGEST_POST_MS }
      return textOf($.http.stream(`http://ringdeck${path}`, options), signal)
    },
  }
}

async function textOf(pieces, signal) {
  signal.throwIfAborted()
  signal.addEventListener("abort", () => pieces.return().catch(() => {}))
  let text = ""
  for await (const piece of pieces) if (piece.stream !== "stderr") text += piece.text
  return text
}
