"""Whether the screen is locked, or another user has it. Each place that may know is a *detector*.

A detector yields True for locked, False for not, or None if it cannot tell: at once, and then at each change
that it hears of. One that has ended is asked again. One that cannot be reached raises UserError.
"""
