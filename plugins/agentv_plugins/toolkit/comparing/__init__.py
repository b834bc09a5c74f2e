"""Finding the cases of one run in another, and telling what became of each."""
