"""The OpenEnv server, its episode store and its dashboard. It needs the `serve` extra."""
