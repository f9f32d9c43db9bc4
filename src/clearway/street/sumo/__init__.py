"""SUMO: its networks as a source, and its simulation as the judge. It needs the `streets` extra."""
