// What the deck is shown of Claude Code's requests, and what its answers grant.
import assert from "node:assert/strict"
import { test } from "node:test"
import { asksOf, decisionFor } from "./mod/translate.js"

const withFile = (text) => ({ fs: { read: async () => text, exists: async () => text !== undefined } })
const request = (tool_name, tool_input, ...permission_suggestions) => ({ tool_name, tool_input, permission_suggestions })
const rules = (...rules) => ({ type: "addRules", behavior: "allow", rules, destination: "localSettings" })
const ALL_EDITS = { type: "setMode", mode: "acceptEdits", destination: "session" }

test("all of another tool's input is shown, and none of it as a path", async () => {
  const input = { description: "d", file_path: "/a", old_string: "b", replace_all: false, count: "1" }
  const { fields } = await asksOf(withFile(), request("mcp__x__Edit", input))
  assert.deepEqual(fields.map(({ name }) => name), Object.keys(input))
  assert.deepEqual(fields.map(({ kind }) => kind), ["text", "text", "text", "json", "text"])
})

test("an edit has context only where its place is certain", async () => {
  const input = { file_path: "/a", old_string: "x", new_string: "y", replace_all: true }
  const once = await asksOf(withFile("1\r\n2\r\n(x)\r\n3\r\n4"), request("Edit", input))
  assert.deepEqual(once.edit, { old: "x", new: "y", before: "2\n(", after: ")\n3", line: 2 })
  const twice = await asksOf(withFile("a\nx\nb\nx"), request("Edit", input))
  assert.deepEqual([twice.edit, twice.fields.at(-1).name], [{ old: "x", new: "y" }, "replace_all"])
})

test("the rule that is shown is the first suggestion, whole, and only that is granted, for the session", async () => {
  const first = rules({ toolName: "Bash", ruleContent: "npm test *" }, { toolName: "Read", ruleContent: "//etc/**" }, { toolName: "Grep" })
  const e = request("Bash", { command: "npm test" }, first, ALL_EDITS)
  assert.deepEqual((await asksOf(withFile(), e)).rule, ["npm test *", "Read //etc/**", "every Grep call"])
  assert.deepEqual(decisionFor(e, { allows: true, choices: [] }), { behavior: "allow" })
  assert.deepEqual(decisionFor(e, { allows: true, choices: [[0]] }).updatedPermissions, [{ ...first, destination: "session" }])
})

test("a suggestion that has no words is not offered", async () => {
  const folder = { type: "addDirectories", directories: ["/"] }
  for (const first of [undefined, folder, { ...ALL_EDITS, mode: "bypassPermissions" }, { ...rules({}), behavior: "deny" }]) {
    assert.deepEqual((await asksOf(withFile(), request("Bash", {}, first, ALL_EDITS))).rule, [])
  }
})

test("an answer to questions holds only the questions and the chosen labels", () => {
  const questions = [{ question: "__proto__", options: [{ label: "a" }, { label: "b" }] }]
  const e = request("AskUserQuestion", { questions, annotations: { notes: "Delete it all." } })
  const { updatedInput } = decisionFor(e, { allows: true, choices: [[0, 1]] })
  assert.equal(JSON.stringify(updatedInput), `{"questions":${JSON.stringify(questions)},"answers":{"__proto__":"a, b"}}`)
})
