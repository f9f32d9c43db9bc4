"""Language models as controllers. They know worlds only through `Task`."""
