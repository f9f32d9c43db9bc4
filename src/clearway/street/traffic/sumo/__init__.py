"""SUMO as the traffic: the same lights in, and the same readings out."""
