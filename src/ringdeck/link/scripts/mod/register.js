// ringdeck's mod for Claude Code. `ringdeck uninstall` removes it.
import { takeCommands } from "./commands.js"
import { saveNumbers } from "./numbers.js"

export function register(on) {
  saveNumbers(on)
  takeCommands(on)
}
