// What the deck is shown of a tool call for which OpenCode asks a permission.
import { resolve } from "node:path"

const COMMANDS = ["bash", "shell"]
const FILE_TOOLS = ["read", "write", "edit", "glob", "grep"]

// It has no rule, since OpenCode's "always" outlasts the session.
export function callOf({ tool, state: { input }, permission, patterns, diff = "" }, cwd) {
  const call = { type: "call", tool }
  const shown = { ...input }
  // A call may need more than its own permission, as for a folder outside the project.
  if (permission !== (tool === "write" ? "edit" : tool)) call.warning = `${permission}: ${patterns.join(", ")}`
  if (COMMANDS.includes(tool)) {
    call.folder = resolve(cwd, input.workdir ?? "")
    delete shown.workdir
    delete shown.description // only the model's claim about the command
  }
  if (tool === "write") call.overwrites = /^@@ -[1-9]/m.test(diff)
  // OpenCode takes the nearest match for the old text, so only its diff says what would change.
  if (tool === "edit" && diff) {
    const [, hunk, ...more] = diff.split(/^@@.*\n/m)
    if (hunk && !more.length) call.edit = editOf(hunk)
    else shown.diff = diff
    delete shown.oldString
    delete shown.newString
  }
  return { ...call, fields: Object.entries(shown).map(([name, value]) => fieldOf(tool, name, value)) }
}

function editOf(hunk) {
  const lines = hunk.split(/(?<=\n)/).filter((line) => /^[-+ ]/.test(line))
  const isChanged = (line) => line[0] !== " "
  const start = lines.findIndex(isChanged)
  const end = lines.findLastIndex(isChanged) + 1
  const without = (sign) => lines.slice(start, end).map((line) => (line[0] === sign ? "" : line.slice(1)))
  const [before, after] = [lines[start - 1]?.slice(1), lines[end]?.slice(1, -1)]
  return { old: without("+").join(""), new: without("-").join(""), before, after }
}

function fieldOf(tool, name, value) {
  if (typeof value !== "string") return { name, value: JSON.stringify(value), kind: "json" }
  const isPath = FILE_TOOLS.includes(tool) && ["path", "filePath"].includes(name)
  return { name, value, kind: isPath ? "path" : "text" }
}
