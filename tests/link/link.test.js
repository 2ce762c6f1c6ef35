// link.js between a stand-in agent and a stand-in ringdeck, with the real check of a real folder.
import assert from "node:assert/strict"
import { spawnSync } from "node:child_process"
import { chmodSync, chownSync, mkdirSync, mkdtempSync, renameSync, symlinkSync, writeFileSync } from "node:fs"
import { test } from "node:test"
import { setTimeout as sleep } from "node:timers/promises"
import { openLink } from "./link.js"

const BOTH = { answer: true, control: true }
const CALL = { id: "call", asks: { type: "call", tool: "Bash", rule: [] } }
const OPTIONS = [{ label: "a" }, { label: "b" }]
const FORM = { id: "form", asks: { type: "form", questions: [{ options: OPTIONS }, { options: OPTIONS, takes_several: true }] } }
const ALLOW = { type: "answer", request_id: "call", allows: true, choices: [] }
const COMPACT = { type: "act", kind: "compact", turn: "t", text: "" }

async function until(holds) {
  for (const deadline = Date.now() + 30_000; !holds(); await sleep(1)) assert.ok(Date.now() < deadline, `${holds}`)
}

function start(t, consents, prepare = () => {}) {
  const home = mkdtempSync(`${process.env.HOME}/link-`)
  const folder = `${home}/.local/state/ringdeck/link`
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  prepare(folder)
  const session = { pid: 7, session_id: "s", requests: [CALL, FORM], acts: ["compact"], turn: "t", last_reply: "Done." }
  const rig = { consents, session, hasSocket: true, done: [], posts: [], runs: [], sleeps: [] }
  const host = {
    home,
    exists: () => rig.hasSocket,
    read: async () => (typeof rig.consents === "string" ? rig.consents : JSON.stringify(rig.consents)),
    sleep: (ms, signal) => (rig.sleeps.push(ms), sleep(ms / 100, undefined, { signal })),
    async run([program, ...rest], input) {
      rig.runs.push({ program, input })
      return spawnSync(program, rest, { encoding: "utf8" }).stdout
    },
    post: (socket, path, body, signal) =>
      new Promise((reply, fail) => {
        rig.posts.push({ message: JSON.parse(body), reply, fail, signal })
        if (signal.aborted) fail()
        signal.addEventListener("abort", fail)
      }),
  }
  const note = (command) => (rig.done.push(command), "allowed")
  rig.link = openLink(host, { describe: () => session, answer: note, act: note })
  t.after(rig.link.close)
  rig.open = async () => {
    await until(() => rig.posts.length && !rig.posts.at(-1).signal.aborted && !rig.posts.at(-1).isUsed)
    return rig.posts.at(-1)
  }
  // Returns the command's last stage.
  rig.send = async (command, id = `${Math.random()}`) => {
    const post = await rig.open()
    post.isUsed = true
    post.reply(JSON.stringify({ id, session_id: "s", deadline_ms: Date.now() + 30_000, ...command }))
    await until(() => rig.posts.at(-1) !== post && (rig.posts.at(-1).message.stages[id] ?? "begun") !== "begun")
    return rig.posts.at(-1).message.stages[id]
  }
  return rig
}

for (const consents of [{}, { answer: "true", control: 1 }, "{", "null"]) {
  test(`with the consents ${JSON.stringify(consents)} it runs nothing and opens no socket`, async (t) => {
    const rig = start(t, consents)
    await sleep(20)
    await rig.link.changed()
    assert.deepEqual([rig.runs, rig.posts], [[], []])
  })
}

test("without `answer` no request crosses and no answer counts", async (t) => {
  const rig = start(t, { control: true })
  assert.deepEqual([await rig.send(ALLOW), await rig.send(COMPACT)], ["late", "ended"])
  assert.deepEqual(rig.done, [{ kind: "compact", text: "" }])
  assert.ok(rig.posts.every(({ message }) => !message.requests.length && !message.may_answer))
})

test("without `control` no reply crosses and no act counts", async (t) => {
  const rig = start(t, { answer: true })
  assert.deepEqual([await rig.send({ ...COMPACT, turn: "" }), await rig.send(ALLOW)], ["late", "allowed"])
  assert.equal(rig.done.length, 1)
  assert.doesNotMatch(JSON.stringify(rig.posts), /Done|compact/)
})

test("a consent that is taken away ends before the next command, and the last one closes the socket", async (t) => {
  const rig = start(t, BOTH)
  const first = await rig.open()
  rig.consents = { control: true }
  first.reply(JSON.stringify({ id: "1", session_id: "s", deadline_ms: Date.now() + 30_000, ...ALLOW }))
  await until(() => rig.posts.at(-1).message.stages[1])
  const last = await rig.open()
  rig.consents = {}
  await until(() => last.signal.aborted)
  await sleep(20)
  assert.deepEqual([rig.done, last.message.requests, rig.posts.at(-1)], [[], [], last])
})

const NOT_PRIVATE = {
  "its group may write to": (folder) => chmodSync(folder, 0o720),
  "anyone may write to": (folder) => chmodSync(folder, 0o702),
  "is a symbolic link": (folder) => (renameSync(folder, `${folder}2`), symlinkSync(`${folder}2`, folder)),
  "is a file": (folder) => (renameSync(folder, `${folder}2`), writeFileSync(folder, "", { mode: 0o700 })),
  "is missing": (folder) => renameSync(folder, `${folder}2`),
  "is another user's": (folder) => chownSync(folder, 65534, 65534),
}
for (const [fault, prepare] of Object.entries(NOT_PRIVATE)) {
  const skip = fault === "is another user's" && process.geteuid() !== 0
  test(`nothing is sent to a folder that ${fault}`, { skip }, async (t) => {
    const rig = start(t, BOTH, prepare)
    await until(() => rig.runs.length > 1 || rig.posts.length)
    assert.deepEqual(rig.posts, [])
  })
}

test("a command runs once, in time, in the conversation and turn that were shown", async (t) => {
  const rig = start(t, BOTH)
  const refused = [{ deadline_ms: Date.now() - 1 }, { deadline_ms: undefined }, { session_id: "other" }, { turn: "old" }, { kind: "stop" }]
  for (const fields of refused) assert.equal(await rig.send({ ...COMPACT, ...fields }), "late")
  assert.deepEqual([await rig.send(COMPACT, "1"), await rig.send(COMPACT, "1"), rig.done.length], ["ended", "ended", 1])
})

test("an answer can only choose among what its request offers", async (t) => {
  const rig = start(t, BOTH)
  rig.session.requests.push({ id: "long", asks: { ...CALL.asks, tool: "x".repeat(70_000) } })
  const misfits = [[], [[0]], [[0, 1], [0]], [[0], []], [[2], [0]], [["0"], [0]], [[0], [1, 1]]]
  const refused = [
    ...misfits.map((choices) => ({ request_id: "form", choices })),
    { choices: [[0]] },
    { request_id: "gone" },
    { request_id: "long" },
    { allows: "yes" },
  ]
  for (const fields of refused) assert.equal(await rig.send({ ...ALLOW, ...fields }), "late", JSON.stringify(fields))
  assert.deepEqual(rig.posts.at(-1).message.requests[2].asks, { type: "too long" })
  await rig.send({ ...ALLOW, request_id: "form", choices: [[1], [0, 1]], input: "rm", rule: "*" })
  assert.deepEqual(rig.done, [{ request_id: "form", allows: true, choices: [[1], [0, 1]] }])
})

test("only a change replaces the open message", async (t) => {
  const rig = start(t, BOTH)
  await rig.open()
  await sleep(20)
  const first = await rig.open()
  await rig.link.changed()
  assert.equal(first.signal.aborted, false)
  rig.session.requests = []
  await rig.link.changed()
  assert.deepEqual([first.signal.aborted, (await rig.open()).message.requests], [true, []])
})

test("with no socket it starts no program, and links once there is one", async (t) => {
  const rig = start(t, BOTH)
  rig.hasSocket = false
  await until(() => rig.sleeps.includes(2_000))
  assert.deepEqual([rig.runs, rig.posts], [[], []])
  rig.hasSocket = true
  await rig.open()
})

test("with a relay it opens no socket itself, and tries ever more slowly while nothing asks", async (t) => {
  const rig = start(t, { control: true, relay: ["/bin/sh", "-c", ""] })
  await until(() => rig.sleeps.includes(25_000))
  assert.deepEqual(rig.sleeps.filter((ms) => ms !== 60_000).slice(0, 6), [1_000, 2_000, 4_000, 8_000, 16_000, 25_000])
  assert.deepEqual([JSON.parse(rig.runs[0].input).pid, rig.posts], [7, []])
})
