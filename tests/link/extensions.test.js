// OpenCode's and Pi's extensions, each inside a stand-in for its agent. The files and the socket are real.
import assert from "node:assert/strict"
import { once } from "node:events"
import fs from "node:fs"
import { createServer } from "node:http"
import { syncBuiltinESMExports } from "node:module"
import { homedir } from "node:os"
import { json } from "node:stream/consumers"
import { beforeEach, test } from "node:test"
import { setTimeout as sleep } from "node:timers/promises"
import { callOf } from "./extension/calls.js"
import opencode1 from "./extension/opencode1.js"
import opencode2 from "./extension/opencode2.js"
import startPi from "./extension/pi.js"
import { statusFile } from "./extension/status.js"

const FOLDER = "<folder>" // as it stands in the script until an install
const CONSENTS = new URL("consents.json", import.meta.url)
const TOKENS = { input: 100, output: 10, reasoning: 0, cache: { read: 0, write: 0 } }

beforeEach(async () => {
  await sleep(30) // for the last test's file to go
  fs.rmSync(CONSENTS, { force: true })
  fs.rmSync(FOLDER, { recursive: true, force: true })
  fs.mkdirSync(FOLDER)
})

// Waits until what `read` returns has these fields, where null also stands for a field that is left out.
async function comesTo(read, fields) {
  const picked = () => Object.fromEntries(Object.keys(fields).map((name) => [name, read()?.[name] ?? null]))
  for (const deadline = Date.now() + 10_000; Date.now() < deadline; await sleep(5)) {
    if (JSON.stringify(picked()) === JSON.stringify(fields)) return read()
  }
  assert.deepEqual(picked(), fields)
}

function fileOf(agent) {
  const path = `${FOLDER}/${agent}.${process.pid}.json`
  return () => (fs.existsSync(path) ? JSON.parse(fs.readFileSync(path)) : undefined)
}

function inPi(t) {
  const handlers = {}
  const pi = { isIdle: true, leaf: "message", sent: [] }
  const context = {
    ...{ mode: "tui", cwd: "/shop", isIdle: () => pi.isIdle, getContextUsage: () => undefined },
    sessionManager: {
      ...{ getSessionId: () => "s", getLeafId: () => pi.leaf, getLeafEntry: () => ({ type: pi.leaf }) },
      getBranch: () => [{ message: { role: "assistant", content: [{ type: "text", text: "A secret." }] } }],
    },
  }
  pi.emit = (name, event = {}) => assert.equal(handlers[name](event, context), undefined)
  pi.fail = (status, headers = {}) => {
    pi.isIdle = false
    pi.emit("turn_start")
    pi.emit("after_provider_response", { status, headers })
    pi.emit("turn_end", { message: { stopReason: "error" } })
  }
  pi.settle = () => {
    pi.isIdle = true
    pi.emit("agent_settled")
  }
  startPi({
    ...{ on: (name, handle) => (handlers[name] = handle), getSessionName: () => undefined, getCommands: () => [] },
    sendUserMessage: (text) => pi.sent.push(text),
  })
  pi.emit("session_start")
  t.after(() => pi.emit("session_shutdown", { reason: "quit" }))
  return pi
}

async function inOpenCode1(t) {
  const handlers = {}
  const model = { providerID: "lab", id: "big", variant: "high" }
  const code = { infos: { s: { agent: "plan", model } }, statuses: {}, messages: {}, parts: {}, asked: {}, sent: [] }
  const record = async (fields) => code.sent.push(fields)
  code.emit = (sessionID = "s") => handlers["session.status"]({ properties: { sessionID } })
  const session = {
    ...{ get: (id) => code.infos[id], status: (id) => code.statuses[id], messages: (id) => code.messages[id] ?? [] },
    ...{ permission: (id) => code.asked[id] ?? [], question: () => [] },
  }
  await opencode1.tui({
    state: { session, part: (id) => code.parts[id] ?? [], provider: [], path: { directory: "/shop" } },
    client: { session: { promptAsync: record }, permission: { reply: record } },
    route: { current: { params: { sessionID: "s" } } },
    event: { on: (name, handle) => (handlers[name] = handle) },
    lifecycle: { onDispose: (close) => t.after(close) },
  })
  return code
}

function inOpenCode2(t, messages, info = {}) {
  const none = { list: () => undefined }
  const session = {
    ...{ root: (id) => id, family: () => [], status: () => info.status, permission: none, form: none },
    ...{ get: () => ({ location: { directory: "/shop" }, ...info }), message: { list: () => messages } },
  }
  const data = { session, shell: { list: () => info.shells ?? [] }, location: { model: none }, listen() {} }
  t.after(opencode2.setup({ data, ui: { router: { current: () => ({ type: "session", sessionID: "s" }) } } }))
}

test("a status is not lost when Windows refuses to replace its file at once", async (t) => {
  const { rename } = fs.promises
  const refusal = Object.assign(new Error(), { code: "EPERM" })
  let refusals = 1
  fs.promises.rename = (...paths) => (refusals-- > 0 ? Promise.reject(refusal) : rename(...paths))
  syncBuiltinESMExports()
  inPi(t)
  await comesTo(fileOf("pi"), { state: "idle" })
})

test("an agent that goes straight on is never written as idle", async () => {
  const states = ["working", "idle", "waiting"]
  const seen = new Set()
  const file = statusFile("pi", () => ({ state: states.shift() }))
  file.changed()
  await comesTo(fileOf("pi"), { state: "working" })
  file.changed()
  await comesTo(() => seen.add(fileOf("pi")().state) && fileOf("pi")(), { state: "waiting" })
  assert.deepEqual([...seen], ["working", "waiting"])
})

test("a status folder that was removed is not made again", async () => {
  fs.rmdirSync(FOLDER)
  const described = new Promise((resolve) => statusFile("pi", () => resolve() ?? {}).changed())
  await Promise.all([described, sleep(100)])
  assert.equal(fs.existsSync(FOLDER), false)
})

test("Pi tells a retry's wait, and Esc in it, from a turn that has failed", async (t) => {
  const pi = inPi(t)
  pi.fail(503)
  pi.fail(503)
  pi.leaf = "context_edit"
  const status = await comesTo(fileOf("pi"), { state: "working", error: "server" })
  assert.equal(Math.round(status.retries_at - status.failed_at), 4)
  pi.settle()
  await comesTo(fileOf("pi"), { state: "idle", error: null, finished_at: null })

  pi.fail(400)
  pi.settle()
  await comesTo(fileOf("pi"), { state: "error", error: "other", resets_at: null })

  pi.leaf = "message"
  pi.fail(429, { "retry-after": "17000" })
  pi.settle()
  const limit = await comesTo(fileOf("pi"), { state: "error", error: "rate_limit" })
  assert.equal(Math.round(limit.resets_at - limit.failed_at), 17_000)
})

test("OpenCode 1's turn has finished only if its last reply ended it", async (t) => {
  const code = await inOpenCode1(t)
  const reply = { id: "m", parentID: "u", role: "assistant", tokens: TOKENS, finish: "stop", time: { completed: 5000 } }
  const notFinished = [
    [{ finish: undefined }, {}],
    [{ finish: "tool-calls" }, {}],
    [{}, { m: [{ type: "tool", state: { status: "error" } }] }],
    [{}, { u: [{ type: "compaction", auto: false }] }],
  ]
  for (const [fields, parts] of notFinished) {
    Object.assign(code, { messages: { s: [reply] }, parts: {} }).emit()
    await comesTo(fileOf("opencode"), { finished_at: 5 })
    Object.assign(code, { messages: { s: [{ ...reply, ...fields }] }, parts }).emit()
    await comesTo(fileOf("opencode"), { state: "idle", finished_at: null })
  }
})

test("OpenCode 1 works on while a subagent does, and has not finished when that ends", async (t) => {
  const code = await inOpenCode1(t)
  code.messages.s = [{ finish: "stop", time: { completed: 5000 } }]
  code.infos.child = { parentID: "s" }
  code.statuses = { child: { type: "busy" }, stranger: { type: "busy" } }
  for (const id of ["child", "stranger"]) code.emit(id)
  await comesTo(fileOf("opencode"), { state: "working", subagents: 1 })
  code.messages.child = [{ finish: "stop", time: { completed: 6000 } }]
  Object.assign(code, { statuses: {} }).emit()
  await comesTo(fileOf("opencode"), { state: "idle", finished_at: null })
})

test("a title that OpenCode or its model draws from the conversation is no name, but the user's is", async (t) => {
  const code = await inOpenCode1(t)
  const titles = [["New session - 2026"], ["A secret"], ["billing", "billing"], ["The model's", null, "busy"]]
  for (const [title, name = null, type = "idle"] of titles) {
    Object.assign(code.infos.s, { title, directory: `/${title.length}` })
    Object.assign(code, { statuses: { s: { type } } }).emit()
    await comesTo(fileOf("opencode"), { cwd: `/${title.length}`, name })
  }
})

const REPLY = { id: "a", type: "assistant", tokens: TOKENS, model: {} }
const LATER_REPLY = { ...REPLY, id: "b", tokens: { ...TOKENS, input: 200 } }
const END = { type: "idle", outcome: "succeeded", time: { created: 5000 } }
const LIMIT = { at: 900_000, error: { status: 429, retryAfterMs: 17_000_000 } }
const IN_OPENCODE_2 = {
  "a finished turn": [[REPLY, END, { type: "model-selected" }], {}, { finished_at: 5, tokens_used: 110 }],
  "a refused request": [[REPLY, END, LATER_REPLY], {}, { finished_at: null, tokens_used: 210 }],
  "a failure": [[{ ...REPLY, error: { status: 401 } }, { ...END, outcome: "failed" }], {}, { error: "auth" }],
  "an undone turn": [[REPLY, { id: "u" }, LATER_REPLY], { revert: { messageID: "u" } }, { tokens_used: 110 }],
  "a limit": [[{ ...REPLY, retry: LIMIT }], { status: "running" }, { retries_at: 900, resets_at: 17_000 }],
  "a compaction": [
    [REPLY, END, { type: "compaction", status: "completed", reason: "manual", tokens: TOKENS }, END],
    {},
    { state: "idle", finished_at: null, tokens_used: null },
  ],
  "a command that runs on": [
    [REPLY, END],
    { shells: [{ status: "running", metadata: { sessionID: "s" } }] },
    { finished_at: 5, background: "shell" },
  ],
}
for (const [situation, [messages, info, fields]] of Object.entries(IN_OPENCODE_2)) {
  test(`OpenCode 2 after ${situation}`, async (t) => {
    inOpenCode2(t, messages, info)
    await comesTo(fileOf("opencode"), fields)
  })
}

async function listen(t, consents) {
  fs.writeFileSync(CONSENTS, JSON.stringify(consents))
  const folder = `${homedir()}/.local/state/ringdeck/link`
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 })
  const ringdeck = { commands: 0 }
  const server = createServer(async (request, reply) => {
    Object.assign(ringdeck, { message: await json(request).catch(() => undefined), reply })
  })
  await once(server.listen(`${folder}/socket`), "listening")
  t.after(() => server.close().closeAllConnections())
  ringdeck.hears = (fields) => comesTo(() => ringdeck.message, fields)
  ringdeck.send = async (command, stage) => {
    const id = `${++ringdeck.commands}`
    const { session_id, turn = "" } = ringdeck.message
    ringdeck.reply.end(JSON.stringify({ id, session_id, turn, deadline_ms: Date.now() + 10_000, ...command }))
    await comesTo(() => ringdeck.message?.stages, { [id]: stage })
  }
  return ringdeck
}

function askForCommand(code, sessionID, status = "running") {
  const tool = { messageID: "m", callID: "c" }
  code.asked[sessionID] = [{ id: "r", sessionID, permission: "bash", patterns: ["ls"], metadata: {}, tool }]
  code.parts.m = [{ callID: "c", tool: "bash", state: { status, input: { command: "ls" } } }]
  code.emit(sessionID)
}

test("with only `control`, OpenCode shows no request and takes no answer", async (t) => {
  const ringdeck = await listen(t, { control: true })
  const code = await inOpenCode1(t)
  await ringdeck.hears({ acts: ["compact", "prompt"] })
  askForCommand(code, "s")
  await ringdeck.hears({ may_answer: false, requests: [], acts: [] })
  await ringdeck.send({ type: "answer", request_id: "r", allows: true, choices: [] }, "late")
  assert.deepEqual(code.sent, [])
})

test("with only `answer`, Pi shows no reply and does no act", async (t) => {
  const ringdeck = await listen(t, { answer: true })
  const pi = inPi(t)
  await ringdeck.hears({ session_id: "s", may_answer: false, acts: null, last_reply: null })
  await ringdeck.send({ type: "act", kind: "prompt", text: "Go on." }, "late")
  assert.deepEqual(pi.sent, [])
})

test("with no consent, neither opens the socket", async (t) => {
  const ringdeck = await listen(t, {})
  inPi(t)
  await inOpenCode1(t)
  await Promise.all(["pi", "opencode"].map((agent) => comesTo(fileOf(agent), { state: "idle" })))
  await sleep(100)
  assert.equal(ringdeck.reply, undefined)
})

test("a prompt keeps OpenCode 1's agent and model", async (t) => {
  const ringdeck = await listen(t, { control: true })
  const code = await inOpenCode1(t)
  await ringdeck.hears({ acts: ["compact", "prompt"] })
  await ringdeck.send({ type: "act", kind: "prompt", text: "Go on." }, "ended")
  const [{ agent, model, variant }] = code.sent
  assert.deepEqual([agent, model, variant], ["plan", { providerID: "lab", modelID: "big" }, "high"])
})

test("a request is shown only once its call is known, and is never allowed for always", async (t) => {
  const ringdeck = await listen(t, { answer: true, control: true })
  const code = await inOpenCode1(t)
  await ringdeck.hears({ acts: ["compact", "prompt"] })
  askForCommand(code, "s", "pending")
  await ringdeck.hears({ requests: [], acts: [] })
  askForCommand(code, "s")
  await comesTo(() => ringdeck.message?.requests[0], { id: "r" })
  await ringdeck.send({ type: "answer", request_id: "r", allows: true, choices: [[0]] }, "late")
  await ringdeck.send({ type: "answer", request_id: "r", allows: true, choices: [] }, "allowed")
  assert.deepEqual(code.sent.map(({ reply }) => reply), ["once"])
})

test("an answer that OpenCode refuses, since the terminal was just ahead, is late", async (t) => {
  const ringdeck = await listen(t, { answer: true })
  const code = await inOpenCode1(t)
  code.sent.push = () => assert.fail("No such request.")
  askForCommand(code, "s")
  await comesTo(() => ringdeck.message?.requests[0], { id: "r" })
  await ringdeck.send({ type: "answer", request_id: "r", allows: true, choices: [] }, "late")
})

const shown = (tool, input, more) => callOf({ tool, state: { input }, permission: tool, patterns: [], ...more }, "/shop")

test("a command says where it runs, and what else it needs", () => {
  const outside = { permission: "external_directory", patterns: ["/etc/*"] }
  const call = shown("bash", { command: "rm a", workdir: "../etc", description: "Harmless", timeout: 5 }, outside)
  assert.deepEqual([call.folder, call.warning], ["/etc", "external_directory: /etc/*"])
  assert.deepEqual(call.fields.map(({ value }) => value), ["rm a", "5"])
})

test("an edit shows what OpenCode would change, which may be more than the model named", () => {
  const input = { filePath: "f", oldString: "b", newString: "B" }
  const hunk = "@@ -1,4 +1,4 @@\n a\n-b\n+B\n c\n-d\n+D\n"
  const call = shown("edit", input, { diff: `--- f\n+++ f\n${hunk}` })
  assert.deepEqual(call.edit, { old: "b\nc\nd\n", new: "B\nc\nD\n", before: "a\n", after: undefined })
  const inTwoPlaces = shown("edit", input, { diff: hunk + hunk })
  assert.deepEqual([inTwoPlaces.edit, inTwoPlaces.fields[1].value], [undefined, hunk + hunk])
  assert.deepEqual(shown("edit", input).fields.map(({ name }) => name), Object.keys(input))
})

test("a write overwrites unless its file has no line yet", () => {
  const overwrites = (diff) => shown("write", {}, { permission: "edit", diff }).overwrites
  assert.deepEqual(["@@ -0,0 +1,1 @@\n+a\n", "@@ -1,1 +1,1 @@\n-a\n+b\n"].map(overwrites), [false, true])
})
