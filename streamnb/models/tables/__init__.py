"""Tables of integers, by slot, by string and by 64-bit key."""
