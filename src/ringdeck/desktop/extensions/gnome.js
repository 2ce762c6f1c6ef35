// ringdeck's extension for GNOME Shell. It lists a process's windows, raises one, and says which has the
// keyboard. It gives out no titles. `ringdeck gnome uninstall` removes it.

import Gio from "gi://Gio";
import * as Main from "resource:///org/gnome/shell/ui/main.js";

const INTERFACE = `<node><interface name="org.ringdeck.Windows">
  <method name="List"><arg type="u" direction="in"/><arg type="a{ss}" direction="out"/></method>
  <method name="Activate"><arg type="s" direction="in"/><arg type="b" direction="out"/></method>
  <method name="Focused"><arg type="s" direction="out"/></method>
</interface></node>`;
// To tell a terminal's windows apart, ringdeck sets such a title in one of them for a moment.
const MARK = /ringdeck-[0-9a-f]{8}/;

const allWindows = () => global.get_window_actors().map((actor) => actor.meta_window);
const idOf = (window) => `window ${window.get_stable_sequence()}`;
const markOf = (window) => window.get_title()?.match(MARK)?.[0] ?? "";

const methods = {
  List(pid) {
    const windows = allWindows().filter((window) => window.get_pid() === pid && !window.skip_taskbar);
    return Object.fromEntries(windows.map((window) => [idOf(window), markOf(window)]));
  },

  // Returns false while the overview is closing: a window that is activated meanwhile gets no keyboard.
  Activate(id) {
    if (Main.overview.visible) {
      Main.overview.hide();
      return false;
    }
    const window = allWindows().find((each) => idOf(each) === id);
    if (window) Main.activateWindow(window);
    return true;
  },

  Focused() {
    const window = global.display.focus_window;
    // The overview, a menu or a dialog of the Shell's takes the keyboard, whichever window has the focus.
    return window && Main.modalCount === 0 ? idOf(window) : "";
  },
};

export default class Extension {
  enable() {
    this.service = Gio.DBusExportedObject.wrapJSObject(INTERFACE, methods);
    this.service.export(Gio.DBus.session, "/org/ringdeck/Windows");
  }

  disable() {
    this.service.unexport();
  }
}
