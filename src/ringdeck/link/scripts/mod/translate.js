// What the deck is shown of a request, and Claude Code's decision for an answer.
// A decision holds only what the request itself held: an answer can add no input and no rule.

const DENIED = "The user denied this on their Stream Deck."
const LONGEST_PLAN = 30_000
const LONGEST_CONTEXT = 200
// Words of the reasons that the terminal does not show either, since they say only that it asks.
const NO_WARNINGS = [
  "This command requires approval",
  "This Bash command contains multiple operations",
  "The path is inside the working directories",
  "was blocked. For security, Claude Code may only",
  "but you haven't granted it yet",
]
// Other tools may mean anything by a path.
const PATH_FIELDS = {
  Read: "file_path",
  Write: "file_path",
  Edit: "file_path",
  NotebookEdit: "notebook_path",
  Glob: "path",
  Grep: "path",
}

export async function asksOf($, e, reason = "") {
  const { tool_name: tool, tool_input: input } = e
  if (tool === "ExitPlanMode") return { type: "plan", text: input.plan?.slice(0, LONGEST_PLAN) }
  if (tool === "AskUserQuestion") return { type: "form", questions: input.questions.map(questionOf) }
  const shown = { ...input }
  const call = { type: "call", tool, rule: ruleInWords(e) }
  if (!NO_WARNINGS.some((words) => reason.includes(words))) call.warning = reason
  if ("command" in input && !e.mcp_server) call.folder = e.cwd
  if (tool === "Bash") delete shown.description // only the model's claim about the command
  if (tool === "Write") call.overwrites = await $.fs.exists(input.file_path)
  if (tool === "Edit") {
    call.edit = { old: input.old_string, new: input.new_string, ...(await contextOf($, input)) }
    delete shown.old_string
    delete shown.new_string
    if (!input.replace_all) delete shown.replace_all
  }
  return { ...call, fields: Object.entries(shown).map(([name, value]) => fieldOf(tool, name, value)) }
}

function questionOf({ question, options = [], multiSelect = false }) {
  const shown = options.map(({ label, description }) => ({ label, description }))
  return { text: question, options: shown, takes_several: multiSelect }
}

function fieldOf(tool, name, value) {
  if (typeof value !== "string") return { name, value: JSON.stringify(value), kind: "json" }
  return { name, value, kind: name === PATH_FIELDS[tool] ? "path" : "text" }
}

// The rest of the lines that an edit touches, and one more on each side.
async function contextOf($, { file_path, old_string }) {
  const text = await $.fs.read(file_path).catch(() => "")
  const [before, after, ...more] = text.replaceAll("\r\n", "\n").split(old_string)
  if (!old_string || after === undefined || more.length) return {}
  return {
    before: before.slice(-LONGEST_CONTEXT).split("\n").slice(-2).join("\n"),
    after: after.slice(0, LONGEST_CONTEXT).split("\n", 2).join("\n"),
    line: Math.max(1, before.split("\n").length - 1),
  }
}

// The suggestions are alternatives, and the later ones grant far more.
function ruleInWords({ tool_name, permission_suggestions: [first] = [] }) {
  if (first?.type === "setMode" && first.mode === "acceptEdits") return ["all edits"]
  if (first?.type !== "addRules" || first.behavior !== "allow") return []
  return first.rules.map(({ toolName, ruleContent }) => {
    if (!ruleContent) return `every ${toolName} call`
    return toolName === tool_name ? ruleContent : `${toolName} ${ruleContent}`
  })
}

export function decisionFor(e, { allows, choices }) {
  if (!allows) return { behavior: "deny", message: DENIED, interrupt: !e.agent_id || undefined }
  if (e.tool_name === "AskUserQuestion") {
    // Any other field would reach the model as the user's own words.
    const { questions } = e.tool_input
    const answers = questions.map(({ question, options }, at) => [question, labelsOf(options, choices[at])])
    return { behavior: "allow", updatedInput: { questions, answers: Object.fromEntries(answers) } }
  }
  const isMarked = choices.flat().length > 0
  if (e.tool_name === "ExitPlanMode") {
    const mode = { type: "setMode", mode: isMarked ? "acceptEdits" : "default", destination: "session" }
    return { behavior: "allow", updatedInput: e.tool_input, updatedPermissions: [mode] }
  }
  if (!isMarked) return { behavior: "allow" }
  const rule = { ...e.permission_suggestions[0], destination: "session" }
  return { behavior: "allow", updatedPermissions: [rule] }
}

function labelsOf(options, marked) {
  return marked.map((number) => options[number].label).join(", ")
}
