"""Zero-shot classification: the prompt, the answers, and the language model that weighs them."""
