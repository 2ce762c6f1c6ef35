"""The link between ringdeck and the scripts inside the agents. `scripts/link.js` is its other end."""
