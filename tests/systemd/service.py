"""The installed service in a virtual machine, as an engineer at the plant sees it."""

import json
import shlex

from tests.support.plant import HEATS, RESULTS
from tests.systemd.vm import VirtualMachine

CONFIG = "/etc/sinterwatch/sinterwatch.toml"
STATE_DIR = "/var/lib/sinterwatch"
COMMAND = "sudo -u sinterwatch sinterwatch"


class Plant(VirtualMachine):
    login = ""  # the options with which Mosquitto's clients log in

    def unit(self, name, unit="sinterwatch"):
        return self.run(f"systemctl show --value --property {name} {unit}")

    def wait_for_status(self, text):
        self.wait_for(f"systemctl show -p StatusText sinterwatch | grep -qF {shlex.quote(text)}")

    def reload(self, config):
        self.write(CONFIG, config)
        self.run("systemctl reload sinterwatch")

    def query(self, sql):
        sqlite = f"sudo -u sinterwatch sqlite3 -cmd '.timeout 9000' {STATE_DIR}/journal.sqlite3"
        return self.run(f"{sqlite} {shlex.quote(sql)}").splitlines()

    def stored_results(self):
        return list(map(json.loads, self.query("SELECT message FROM heats ORDER BY seq")))

    def send_heats(self, records):
        """Returns the results that a subscriber receives."""
        subscriber = f"mosquitto_sub {self.login} -c -i test -q 1 -t {RESULTS}"
        results = self.run(
            f"{subscriber} -E > /dev/null",  # opens the session in which the results wait
            f"mosquitto_pub {self.login} -q 1 -t {HEATS} -s",
            f"{subscriber} -C {len(records)} -W 120",
            input=json.dumps(records),
        )
        return list(map(json.loads, results.splitlines()))

    def send_frame(self, frame, folder):
        """Put a frame file into a followed folder, and return its verdict."""
        name = self.run(f"mktemp -u {folder}/XXXXXX.frame")
        # A simulated frame from before the capture's start would go only into the history.
        self.run(f"touch --date '30 seconds' {frame}", f"install -p -m 644 {frame} {name}")
        subscriber = f"mosquitto_sub {self.login} -t 'sinterwatch/sinter/+/state' -C 1"
        self.wait_for(f"{subscriber} | tee /run/verdict | grep -qF {name.rpartition('/')[2]}")
        return json.loads(self.run("cat /run/verdict"))

    def wait_for_frames(self):
        """Wait until the capture has taken three more frames."""
        metrics = "curl -s http://127.0.0.1:9814/metrics"
        count = f"{metrics} | awk '/^sinterwatch_frames_total/ {{print int($2)}}'"
        self.wait_for(f'[ "$({count})" -ge {int(self.run(count)) + 3} ]')
