"""One GRPO step on a junction: `python examples/grpo.py [MODEL]`. It needs `pip install trl`."""

import sys

from datasets import Dataset
from transformers import AutoTokenizer
from trl import GRPOConfig, GRPOTrainer
from trl.chat_template_utils import qwen2_5_chat_template

from clearway.llm.trl import TrainingEnvironment

prompt = [{"role": "user", "content": "Control the traffic with the act tool."}]
# Both axes are busy, so the model has to switch the lights to do well.
episode = {"task": "basic_flow", "max_steps": 12, "arrival_rate": 1.0, "bias": [1.0, 1.0]}
rows = [{"prompt": prompt, "seed": seed, **episode} for seed in range(8)]

model = sys.argv[1] if len(sys.argv) > 1 else "HuggingFaceTB/SmolLM2-135M-Instruct"
tokenizer = AutoTokenizer.from_pretrained(model)
if "tools" not in tokenizer.chat_template:
    # A model this small has no tool calling, so it borrows Qwen's format.
    tokenizer.chat_template = qwen2_5_chat_template

trainer = GRPOTrainer(
    model=model,
    processing_class=tokenizer,
    environment_factory=TrainingEnvironment,
    train_dataset=Dataset.from_list(rows),
    args=GRPOConfig(
        output_dir="out/grpo",
        max_steps=1,  # raise this to train in earnest
        num_generations=2,
        per_device_train_batch_size=2,
        # For the whole episode: each of the 12 steps takes about 170 tokens, the tool's result included.
        max_completion_length=3072,
        bf16=False,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
    ),
)
trainer.train()
