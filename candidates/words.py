"""Words that stand in a question's text for something else."""

MASK = "[MASK]"  # Stands for the topic's mention in a question.


def step_words(relation: str, inverse: bool) -> str:
    return f"reverse of {relation}" if inverse else relation
