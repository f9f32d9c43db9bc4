"""Other libraries' interfaces over a batch. They know no world."""
