"""The default model: its text scores, and their combination with attrs."""
