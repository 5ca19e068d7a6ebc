SECONDS_IN = {"h": 3600, "m": 60, "s": 1}


def parse(text):
    """The seconds in a text such as "1h30m". Raises ValueError."""
    if not text[:-1].isdigit() or text[-1] not in SECONDS_IN:
        raise ValueError(f"not a duration: {text!r}")
    return int(text[:-1]) * SECONDS_IN[text[-1]]


def format(seconds):
    return f"{seconds}s"
