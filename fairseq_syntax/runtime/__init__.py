"""Hardware detection, threads, child processes and progress reporting."""
