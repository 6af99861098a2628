"""Reading users' files: `examples` for labelled ones, `messages` for those to be scored."""
