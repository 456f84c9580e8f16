"""`comparelsq watch`. The script runs in a process of its own, and sends each fit to this one to be judged.

There, `startup`, `hooks` and `capture` run, and import no numerical library that the script has not.
"""
