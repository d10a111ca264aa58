"""Run a command stream on numpy.

Each operation runs whole, in the order of the stream: blocks, waits and chaining change only the
timing of a right stream. This shares no arithmetic with the passes or the evaluator.
"""
