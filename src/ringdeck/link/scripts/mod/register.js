// ringdeck's mod for Claude Code. `ringdeck uninstall` removes it.
import { takeCommands } from "./commands.js"

export function register(on) {
  takeCommands(on)
}
