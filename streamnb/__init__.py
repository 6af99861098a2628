"""A spam filter that learns online from Redis streams."""
