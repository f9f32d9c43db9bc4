"""The engine: compiling, random streams, tasks, batches and agents. It knows no world."""
