// The link lets a key on your Stream Deck answer this session's requests, or compact, stop or prompt it.
// Each needs your consent, which `ringdeck answer uninstall` and `ringdeck control uninstall` take away.
// It talks only to a socket that is yours alone, and a command can only choose among what it was shown.

// The consents are read before each message and each command, and those two commands end every open message.
// This is for a file that you change by hand. Each look costs Claude Code some milliseconds.
const CHECK_CONSENTS_MS = 60_000
const FIRST_RETRY_MS = 1_000
const SLOWEST_RETRY_MS = 25_000
const LONG_WAIT_MS = 5_000
// Together these keep a message under the 4 MiB that ringdeck reads.
const MOST_REQUESTS = 16
const LONGEST_REQUEST = 64_000
const LONGEST_REPLY = 2_000
const MOST_STAGES = 16
const PRINT_IF_PRIVATE =
  'test -O "$1" && command -p find "$1" -prune -type d -perm -700 ! -perm -020 ! -perm -002'

export async function readConsents(host) {
  try {
    const { answer, control, relay } = JSON.parse(await host.read(host.consentsFile))
    return { answer: answer === true, control: control === true, relay }
  } catch {
    return { answer: false, control: false }
  }
}

// Keeps one message open that tells all about the session, and carries out the command that is its reply.
// `host` reaches files, programs and the socket. `agent` can describe the session, answer and act.
export function openLink(host, agent) {
  const stages = new Map() // how far each of the newest commands has come, by its id
  const closing = new AbortController()
  let outdated = new AbortController() // ends the open message
  let sent

  async function keepLinked() {
    let retryMs = 0
    while (!closing.signal.aborted) {
      const consents = await readConsents(host)
      if (!consents.answer && !consents.control) return close()
      // The check comes before the message is made, so that a burst of changes does not start it over.
      const post = await routeToRingdeck(host, consents)
      const { signal } = (outdated = new AbortController())
      const startedAt = Date.now()
      sent = undefined
      try {
        if (closing.signal.aborted) return
        sent = await message(consents)
        await take(JSON.parse(await post(JSON.stringify(sent), signal)))
        retryMs = 0
      } catch {
        if (signal.aborted) continue
        // After a long wait the message has only timed out, or another ringdeck is about to take over.
        const slowest = sent?.requests.length ? 2 * FIRST_RETRY_MS : SLOWEST_RETRY_MS
        retryMs = Date.now() - startedAt > LONG_WAIT_MS ? 0 : Math.min(2 * retryMs || FIRST_RETRY_MS, slowest)
        await host.sleep(retryMs, signal).catch(() => {})
      }
    }
  }

  async function followConsents() {
    let known
    for (;;) {
      const consents = JSON.stringify(await readConsents(host))
      if (consents !== known) await changed()
      known = consents
      await host.sleep(CHECK_CONSENTS_MS, closing.signal)
    }
  }

  async function message(consents) {
    const { pid, session_id, requests, acts = [], turn, last_reply = "" } = await agent.describe()
    const mayAnswer = consents.answer && requests !== undefined
    return {
      pid,
      session_id,
      may_answer: mayAnswer,
      requests: mayAnswer ? requests.slice(0, MOST_REQUESTS).map(withinLimit) : [],
      ...(consents.control && { acts, turn, last_reply: last_reply.slice(-LONGEST_REPLY) }),
      stages: Object.fromEntries(stages),
    }
  }

  // ringdeck repeats a command until it hears of it, since a reply can be lost.
  async function take(command) {
    if (stages.has(command.id)) return
    const now = await message(await readConsents(host))
    const isDue = command.session_id === now.session_id && Date.now() < command.deadline_ms
    const isTaken = isDue && (isAnswerTo(now, command) || isActIn(now, command))
    stages.set(command.id, isTaken ? "begun" : "late")
    if (stages.size > MOST_STAGES) stages.delete(stages.keys().next().value)
    if (isTaken) void carryOut(command) // a compaction can take minutes
  }

  async function carryOut({ id, type, request_id, allows, choices, kind, text }) {
    try {
      if (type === "answer") {
        stages.set(id, await agent.answer({ request_id, allows, choices }))
      } else {
        await agent.act({ kind, text })
        stages.set(id, "ended")
      }
    } catch {
      stages.set(id, "failed")
    }
    await changed()
  }

  async function changed() {
    if (closing.signal.aborted) return
    const now = await readConsents(host).then(message).catch(() => null)
    if (JSON.stringify(now) !== JSON.stringify(sent)) outdated.abort()
  }

  function close() {
    closing.abort()
    outdated.abort()
  }

  void keepLinked()
  followConsents().catch(() => {})
  return { changed, close }
}

// Returns a function that posts one message. On Windows a child process does, and checks whose the pipe is.
async function routeToRingdeck(host, { relay }) {
  if (relay) return (body, signal) => host.run(relay, body, signal)
  const folder = `${host.home}/.local/state/ringdeck/link`
  // Starting a program costs an idle session more than all else.
  if (!(await host.exists(`${folder}/socket`))) return () => Promise.reject(new Error("No ringdeck listens."))
  const check = ["/bin/sh", "-c", PRINT_IF_PRIVATE, "sh", folder]
  const isPrivate = await host.run(check, undefined, new AbortController().signal).catch(() => false)
  if (!isPrivate) return () => Promise.reject(new Error("Another user could have made the socket."))
  return (body, signal) => host.post(`${folder}/socket`, "/session", body, signal)
}

function withinLimit(request) {
  const isTooLong = JSON.stringify(request).length > LONGEST_REQUEST
  return isTooLong ? { ...request, asks: { type: "too long" } } : request
}

function isActIn({ acts = [], turn = "" }, command) {
  return command.type === "act" && acts.includes(command.kind) && command.turn === turn
}

function isAnswerTo({ requests }, { type, request_id, allows, choices }) {
  const asks = requests.find(({ id }) => id === request_id)?.asks
  if (type !== "answer" || !asks || typeof allows !== "boolean") return false
  if (!allows) return true
  if (asks.type === "form") return asks.questions.every((each, at) => isChoiceIn(each, choices[at] ?? []))
  if (asks.type === "too long") return false
  return choices.flat().length === 0 || asks.type === "plan" || asks.rule?.length > 0
}

function isChoiceIn({ options, takes_several }, marked) {
  const known = options.filter((_, number) => marked.includes(number))
  return known.length === marked.length && (takes_several ? marked.length >= 1 : marked.length === 1)
}
