"""The kinds that can be checked by hand."""
