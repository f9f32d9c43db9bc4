"""A few GRPO steps on a junction: `python examples/grpo.py [MODEL]`. It needs `pip install trl`.

The model must be able to call a tool. The default is the one that llm_finetune.py has taught to.
"""

import sys

from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from clearway.llm.trl import TrainingEnvironment

prompt = [{"role": "user", "content": "Control the traffic with the act tool."}]
# Both axes are busy, so the model has to switch the lights to do well.
episode = {"task": "basic_flow", "max_steps": 8, "brief": True, "arrival_rate": 1.0, "bias": [1.0, 1.0]}
rows = [{"prompt": prompt, "seed": seed, **episode} for seed in range(6)]

options = GRPOConfig(
    output_dir="out/llm/grpo",
    max_steps=3,  # raise this to train in earnest
    num_generations=4,
    per_device_train_batch_size=4,
    # For the whole episode: each of the 8 steps takes about 75 tokens, the tool's result included.
    max_completion_length=768,
    activation_checkpointing=False,
    bf16=False,
    logging_steps=1,
    save_strategy="no",
    report_to="none",
)

if __name__ == "__main__":
    GRPOTrainer(
        model=sys.argv[1] if len(sys.argv) > 1 else "out/llm/model",
        environment_factory=TrainingEnvironment,
        train_dataset=Dataset.from_list(rows),
        args=options,
    ).train()
