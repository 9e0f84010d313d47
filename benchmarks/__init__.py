"""Times an adapter through the harness, beside baselines from the same run: `python -m benchmarks`."""
