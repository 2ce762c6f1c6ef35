"""Each terminal is one small function, in the file of its family. `route` puts them in order.

It takes a process's context, and returns the step that focuses it, or None if it is not in that terminal.
It raises FocusBlocked if it is, but the step could not work. Only a step's `call` moves anything.
"""
