"""The terminals. Each is one small function in its family's file, and `route` puts them in order.

It takes a process's context, and returns the step that focuses it, or None if it is not in that terminal.
It raises FocusBlocked if it is, but the step could not work. Only a step's `call` moves anything.
"""
