"""The choice for a machine that is only described: for `explain`, the gate and the statuses.

It is pure. The choice on a user's machine is libggml's, and property tests hold the two together.
"""
