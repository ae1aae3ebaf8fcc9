"""Times a web page. The request goes through the proxy, so the policy's network list applies."""

import time
import urllib.request


def get_response_time(url: str) -> str:
    """Measure how long a web page takes to load.

    Args:
        url: The page's address, such as https://example.com.
    """
    started = time.perf_counter()
    with urllib.request.urlopen(url if "://" in url else f"https://{url}", timeout=30) as response:
        size = len(response.read())
    return f"{url} answered {response.status} with {size} bytes in {time.perf_counter() - started:.3f} s."
