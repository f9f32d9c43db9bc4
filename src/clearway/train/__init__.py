"""PPO and its checkpoints. It knows worlds only through `Task`. All but `options` need PyTorch."""
