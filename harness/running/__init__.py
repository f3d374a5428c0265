"""Plan a suite's trials, and run each in a process of its own."""
