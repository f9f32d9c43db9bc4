"""Playing agents through seeds, and the board. It knows worlds only through `Task`."""
