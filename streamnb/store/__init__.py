"""Everything that streamnb keeps in Redis."""
