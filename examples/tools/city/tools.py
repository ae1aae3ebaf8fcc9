"""A chain: one tool's output is the next one's argument."""

import random

CITIES = {
    "Kyoto": {"country": "Japan", "river": "Kamo", "currency": "yen"},
    "Lisbon": {"country": "Portugal", "river": "Tagus", "currency": "euro"},
    "Cairo": {"country": "Egypt", "river": "Nile", "currency": "Egyptian pound"},
    "Montréal": {"country": "Canada", "river": "Saint Lawrence", "currency": "Canadian dollar"},
}


def pick_city() -> str:
    """Pick a city at random and return its name."""
    return random.choice(list(CITIES))


def look_up_city(city: str) -> dict[str, str]:
    """Give a city's country, river and currency.

    Args:
        city: The name that pick_city returned.
    """
    if city not in CITIES:
        raise LookupError(f"Nothing is known about {city}. Call pick_city for a name.")
    return {"city": city, **CITIES[city]}
