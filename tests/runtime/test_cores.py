import threading
import time

from mcigui.runtime.cores import core_share, environment_for
from mcigui.runtime.parallel import both, each


def test_a_worker_keeps_to_its_share_of_the_cores(monkeypatch):
    for name, value in environment_for(workers=1000).items():
        monkeypatch.setenv(name, value)

    def thread(_=None):
        time.sleep(0.01)
        return threading.get_ident()

    assert core_share() == 1
    assert len(set(each(thread, range(8)))) == len(set(both(thread, thread))) == 1
