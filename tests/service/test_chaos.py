"""Twenty faults of the chaos run, and proof that its account notices what it is meant to."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from copy import deepcopy

from tests.support.chaos.account import ABNORMAL, SURE_AFTER
from tests.support.chaos.faults import FAULTS, strand_signal
from tests.support.chaos.plant import Plant
from tests.support.chaos.run import finish, run_faults
from tests.support.plant import EVENTS, REJECTED, RESULTS, STATE


def test_twenty_faults(tmp_path, sim_sinter_bundle, sim_bof_bundle):
    def run(seed, faults):
        parts = (tmp_path / str(seed), random.Random(seed), sim_sinter_bundle, sim_bof_bundle)
        with closing(Plant(*parts)) as plant:
            names = list(run_faults(plant, len(faults), faults))
            assert sorted(names) == sorted(fault.__name__ for fault in faults)
            assert plant.told(EVENTS, alarm=ABNORMAL, event="cleared")
            assert_that_mistakes_are_noticed(plant)
            assert len(finish(plant)) > 10

    # Most of a run is waiting, so two plants share the faults. A stop and its end stay together.
    others = [fault for fault in FAULTS if fault is not strand_signal]
    halves = [others[::2], [*others[1::2], strand_signal, strand_signal]]
    assert sum(map(len, halves)) == 20
    with ThreadPoolExecutor() as pool:
        list(pool.map(run, (1, 2), halves))


def assert_that_mistakes_are_noticed(plant):
    retained = plant.retained()
    under = plant.told(STATE, state="under")[0]
    raised = plant.told(EVENTS, alarm=ABNORMAL, event="raised")[0]

    def found(mistake, retained=retained):
        account = deepcopy(plant.account)
        mistake(account)
        return " ".join([*account.missing(plant.journal, retained), *account.wrong(plant.journal)])

    assert found(lambda account: None) == ""
    for topic, body, lost, doubled in [
        (RESULTS, plant.told(RESULTS)[0], "has no answer", "has 2 results"),
        (REJECTED, plant.told(REJECTED)[0], "has no answer", "has 2 rejections"),
        (STATE, under, "no verdict of", "has 2 verdicts"),
        (EVENTS, raised, "not the journal's", "lost or doubled"),
    ]:
        assert lost in found(lambda a, t=topic, b=body: a.told[t].pop(b["id"]))
        assert doubled in found(lambda a, t=topic, b=body: a.hear(t, b | {"id": "another"}))
        assert "have the id" in found(lambda a, t=topic, b=body: a.hear(t, b | {"time": ""}))

    def go_on_burning(account):
        active = plant.told(EVENTS, alarm=ABNORMAL)[-1]["active"]
        account.burns.append("normal" if active else "under")
        account.in_a_row = SURE_AFTER

    assert "pallets were" in found(go_on_burning)
    assert "cleared while" in found(lambda a: a.burns.clear() or a.burns.append("under"))
    assert "falsely normal" in found(lambda a: a.told[STATE][under["id"]].update(state="normal"))
    stray = raised | {"id": "stray", "alarm": "daemon/internal_error"}
    assert "false alarm: daemon/" in found(lambda a: a.hear(EVENTS, stray))
    assert "does not hold" in found(lambda a: a.heats.add("never stored"))
    assert "has no verdict" in found(lambda a: a.old_files.add("never read"))
    forgotten = found(lambda account: None, retained={})
    assert f"not retain {ABNORMAL}" in forgotten and "not the latest" in forgotten
