"""How well a model does on labelled messages. No I/O."""
