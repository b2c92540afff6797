"""Random sites for the simulator, on which to score a key-frame gate."""

from urllib.parse import urlencode

import numpy as np

from sinterwatch.simulator.options import Options


def random_site(seed, query=""):
    """The options of the site with this seed. `query` overrides them, as in a sim:// address."""
    rng = np.random.default_rng([seed, 100])
    half_size = rng.uniform((0.32, 0.09), (0.45, 0.14))
    room = 0.47 - half_size[0]
    middle = rng.uniform((0.5 - room, 0.35), (0.5 + room, 0.55))
    corners = middle + half_size * [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    corners += rng.uniform(-0.015, 0.015, (4, 2))
    site = {
        "period": rng.uniform(21, 60),
        "elevation": rng.uniform(0, 30),
        "turn": rng.uniform(4, 16),
        "dust": rng.uniform(0.3, 0.9),
        # At one site in three, the dust is there before the face is bare.
        "dust_delay": 0 if rng.random() < 1 / 3 else rng.uniform(2.5, 4.5),
        "noise": rng.uniform(0.3, 3),
        "shake": 0 if rng.random() < 0.5 else rng.uniform(0, 0.003),
        "contrast": rng.uniform(0.8, 1.15),
    }
    drawn = urlencode({name: round(value, 4) for name, value in site.items()})
    shares = ",".join(f"{share:.3f}" for share in corners.flat)
    return Options.of(f"sim://?seed={seed}&size=256x192&{drawn}&corners={shares}&{query}")
