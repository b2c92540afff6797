"""Plays the independent simulator that lies beside the public data sets, in `tail/tail.py`."""

import runpy
from argparse import Namespace

from sinterwatch.sinter.settings import FaceSettings, WatchSettings
from tests.support.strand import AFTER_FALL, TrueFall, picture


class SecondTail:
    def __init__(self, data_dir, site, pallets, state=None, **effects):
        code = runpy.run_path(str(data_dir.parent / "tail" / "tail.py"))
        drift = {"ambient": 0, "window": 1, "nudge": 0, "bed": 1}
        options = Namespace(site=site, run=0, pallets=pallets, state=state, **drift)
        self._tail = code["Tail"](options, dict.fromkeys(code["EFFECTS"], 1.0) | effects)
        self._fps = code["FPS"]
        self._clarities = [{} for _ in self._tail.cakes]  # of each face, by clock
        self.settings = WatchSettings(face=FaceSettings(corners=self._tail.corners.tolist()))

    def frames(self):
        for number in range(int(self._tail.end * self._fps)):
            celsius, face, hidden, transmission = self._tail.render(number)
            cake, clock = self._tail.cakes[face], number / self._fps
            if hidden < 0.05 and clock < cake.born + AFTER_FALL:
                self._clarities[face][clock] = transmission * self._tail.glow(cake, clock)
            yield picture(celsius, clock=clock)

    def falls(self):
        """Their clear and ideal frames are known once `frames` has been played."""
        pairs = zip(self._tail.cakes[1:], self._clarities[1:], strict=True)
        return [self._fall(cake, clarities) for cake, clarities in pairs]

    def _fall(self, cake, clarities):
        def is_clear(clock):
            return clarities.get(clock, 0) >= 0.85 * max(clarities.values())

        def ideal_frame():
            clock = max(clarities, key=clarities.get)
            return picture(self._tail.render(round(clock * self._fps))[0])

        return TrueFall(cake.born, float((cake.face >= 600).mean()), is_clear, ideal_frame)
