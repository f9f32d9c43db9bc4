"""One GRPO step on a junction: `python examples/grpo.py [MODEL]`. It needs `pip install trl`."""

import sys

from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from clearway.llm.trl import TrainingEnvironment

prompt = [{"role": "user", "content": "Control the traffic with the act tool."}]
rows = [{"prompt": prompt, "task": "basic_flow", "seed": seed, "max_steps": 2} for seed in range(8)]

trainer = GRPOTrainer(
    model=sys.argv[1] if len(sys.argv) > 1 else "Qwen/Qwen3-0.6B",  # it must be able to call tools
    environment_factory=TrainingEnvironment,
    train_dataset=Dataset.from_list(rows),
    args=GRPOConfig(
        output_dir="out/grpo",
        max_steps=1,  # raise this, and the episodes' max_steps, to train in earnest
        num_generations=2,
        per_device_train_batch_size=2,
        max_completion_length=200,
        chat_template_kwargs={"enable_thinking": False},
        bf16=False,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
    ),
)
trainer.train()
