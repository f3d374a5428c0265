"""A count with its noun. It lies here because the data's messages and the reports both need it."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
