import pytest

from kosumi.base.threads import cores, in_shares, in_threads, thread_count, using_threads


def test_outcomes_keep_their_order_and_the_first_error_is_raised():
    with using_threads(4):
        assert in_threads(lambda n: (n, thread_count()), range(50)) == [(n, 4) for n in range(50)]
        assert in_shares(range, 10, 3) == [range(3), range(3, 6), range(6, 10)]
        with pytest.raises(KeyError, match="7"):
            in_threads(dict.fromkeys(range(7)).__getitem__, range(50))
    assert thread_count() == cores()
