"""The smallest entry: it never gives a clearance."""


class Agent:
    def predict(self, observation, deterministic=True):
        return 0, None
