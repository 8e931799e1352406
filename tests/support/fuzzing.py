"""Seeded damage to a JSON document."""


def changed(value, seeded):
    """With one key misspelt, or one value of another kind, at any depth."""
    if isinstance(value, dict | list) and value and seeded.random() < 0.85:
        key = seeded.choice(list(value) if isinstance(value, dict) else range(len(value)))
        copy = value.copy()
        if isinstance(value, dict) and seeded.random() < 0.3:
            copy[f"{key}x"] = copy.pop(key)
        else:
            copy[key] = changed(value[key], seeded)
        return copy
    return seeded.choice([None, "", "x", -1, 1.5, [], {}, [[]], {"a": None}, True])
