"""SmolLM2 through transformers: one short, greedy reply, in whichever precision is faster."""

import time
from functools import partial
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.stopwatch import time_replies

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
INSTRUCTION = "Reply in one short sentence."
MOST_TOKENS = 40


def run(messages: list[str], device: str, threads: int) -> dict[str, Any]:
    torch.set_num_threads(threads)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)

    def answer(model: Any, message: str, most: int = MOST_TOKENS, least: int = 0) -> str:
        turns = [{"role": "system", "content": INSTRUCTION}, {"role": "user", "content": message}]
        prompt = tokenizer.apply_chat_template(
            turns, add_generation_prompt=True, return_tensors="pt"
        ).to(device)
        with torch.inference_mode():
            (tokens,) = model.generate(
                **prompt, do_sample=False, max_new_tokens=most, min_new_tokens=least
            )
        return tokenizer.decode(tokens[prompt["input_ids"].shape[1] :], skip_special_tokens=True)

    def trial(model: Any) -> float:
        answer(model, "Good morning!", 2)
        start = time.perf_counter()
        answer(model, "Good morning!", 16, 16)
        return time.perf_counter() - start

    models = (
        AutoModelForCausalLM.from_pretrained(MODEL, dtype=dtype).to(device)
        for dtype in (torch.float32, torch.bfloat16)
    )
    model = min(models, key=trial)
    precision = str(model.dtype).removeprefix("torch.")
    return {**time_replies(partial(answer, model), messages), "precision": precision}
