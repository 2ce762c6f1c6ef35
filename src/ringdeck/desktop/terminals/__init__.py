"""One small function for each terminal, by family. `route` puts them in order.

Each takes the Place of a process and returns the Method that gets there, or None if the process is not in
that terminal. It raises Blocked if it is, but the call could not work. Only a Method's call changes anything.
"""
