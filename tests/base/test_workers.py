import subprocess
import sys

# A spawned worker imports the script, before anything of ours has run in it.
INTERRUPTED_AT_THE_START = """
import os, signal
from kosumi.base.workers import Workers

if __name__ == "__main__":
    with Workers(processes=2) as workers:
        print(*workers.map(abs, [-1, -2, -3]))
    print(signal.pthread_sigmask(signal.SIG_BLOCK, []))
else:
    os.kill(os.getpid(), signal.SIGINT)
"""


def test_a_worker_that_is_still_starting_leaves_ctrl_c_to_its_parent(tmp_path):
    (tmp_path / "job.py").write_text(INTERRUPTED_AT_THE_START)
    run = subprocess.run([sys.executable, tmp_path / "job.py"], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("1 2 3\nset()\n", "")
