"""Real servers, workers and messages for the tests and the benchmarks."""
