"""Each benchmark is one command, `python -m benchmarks.NAME`, that prints Markdown tables."""
