"""Startup hook for each Python subprocess of a test. Startup dominates the suite's run time."""

import gc

import warm_start

gc.set_threshold(500_000)  # garbage collection during imports traverses all of PyTorch's objects
warm_start.delegate_to_server()
