"""From raw text to what the models count. No I/O."""
