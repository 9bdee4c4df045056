import time

from kosumi.base.limits import compiling, seconds_left, time_limit


def test_a_time_limit_leaves_out_the_wait_for_a_compiler(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr("kosumi.base.limits._compiling.seconds", 0.0)
    with time_limit(5):
        with compiling(), compiling():
            now[0] += 60
        now[0] += 2
        assert seconds_left() == 3
