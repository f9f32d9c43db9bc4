"""One GRPO step on a junction: `python examples/grpo.py [MODEL]`. It needs `pip install trl`."""

import sys

from datasets import Dataset
from transformers import AutoTokenizer
from trl import GRPOConfig, GRPOTrainer
from trl.chat_template_utils import qwen2_5_chat_template

from clearway.llm.trl import TrainingEnvironment

prompt = [{"role": "user", "content": "Control the traffic with the act tool."}]
rows = [{"prompt": prompt, "task": "basic_flow", "seed": seed, "max_steps": 2} for seed in range(8)]

model = sys.argv[1] if len(sys.argv) > 1 else "HuggingFaceTB/SmolLM2-135M-Instruct"
tokenizer = AutoTokenizer.from_pretrained(model)
if (
    "tools" not in tokenizer.chat_template
):  # a model this small has no tool calling, so it borrows Qwen's format
    tokenizer.chat_template = qwen2_5_chat_template

trainer = GRPOTrainer(
    model=model,
    processing_class=tokenizer,
    environment_factory=TrainingEnvironment,
    train_dataset=Dataset.from_list(rows),
    args=GRPOConfig(
        output_dir="out/grpo",
        max_steps=1,  # raise this, and the episodes' max_steps, to train in earnest
        num_generations=2,
        per_device_train_batch_size=2,
        max_completion_length=64,
        bf16=False,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
    ),
)
trainer.train()
