"""The model kinds, and the decision that turns a score into an action. No I/O."""
