"""Every interface, timed as users call it, beside its peers."""
