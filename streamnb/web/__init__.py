"""The HTTP port: metrics, health, the API and the review page."""
