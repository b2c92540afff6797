"""A seeded run of faults. The seed fixes their order and delays, but not how the threads race."""

import time

from tests.support.broker import wait_until
from tests.support.chaos.account import SURE_AFTER
from tests.support.chaos.faults import FAULTS, strand_signal
from tests.support.plant import STATE, STATUS, assert_each_told_once, query

MAX_FAULTS_IN_A_STOP = 3  # the daemon rightly disbelieves a long stop in which pallets fall


def run_faults(plant, count, faults=FAULTS):
    """Yields the name of each fault, once the account is found right after it."""
    chance, account, deck, in_stop = plant.chance, plant.account, [], 0
    plant.daemon.start()
    plant.listener.wait_for(STATUS, state="online")
    account.burns.append("under")
    for number in range(count):
        deck = deck or chance.sample(faults, len(faults))
        in_stop = in_stop + 1 if account.stopped else 0
        if in_stop <= MAX_FAULTS_IN_A_STOP:
            fault = deck.pop()
        else:
            fault = strand_signal
            if fault in deck:
                deck.remove(fault)
        if account.in_a_row >= SURE_AFTER and chance.random() < 0.6:
            account.burns.append("normal" if account.burns[-1] == "under" else "under")
            account.in_a_row = 0
        plant.write_pallet()
        plant.write_pallet()
        if chance.random() < 0.35:
            time.sleep(chance.uniform(1, 1.5))  # about when the files have settled, and are taken
        plant.send_heats(30)
        time.sleep(chance.uniform(0, 0.02))
        try:
            fault(plant)
            plant.send_heats(2)
            assert not (problems := plant.problems()), problems[:10]
            assert "Traceback" not in plant.daemon.log
        except AssertionError as error:
            error.add_note(f"after fault {number}, {fault.__name__}\n{plant.daemon.log[-3000:]}")
            raise
        yield fault.__name__


def finish(plant):
    """Stop the daemon, which must then hold nothing back. Returns the alarm events."""
    assert plant.daemon.stop() == 0
    wait_until(lambda: plant.retained()[STATUS]["state"] == "offline")
    assert query(plant.daemon, "SELECT * FROM outbox") == []
    ((last,),) = query(plant.daemon, "SELECT id FROM verdicts ORDER BY seq DESC LIMIT 1")
    assert plant.retained()[STATE]["id"] == last
    records = [{"heat_id": heat} for heat in plant.account.heats]
    return assert_each_told_once(plant.listener, plant.daemon, records)
