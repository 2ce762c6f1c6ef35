"""Each session's mod waits here for an act. `install/mod.js` is the other end."""
