"""The worker: classifying, learning and reporting."""
