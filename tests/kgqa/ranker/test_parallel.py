import threading

import pytest

from kgqa.ranker import parallel


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 2)


def test_what_is_prepared_meanwhile_is_waited_for_and_may_fail():
    started, block_ended, done = threading.Event(), threading.Event(), []

    def prepare():
        started.set()
        done.append(block_ended.wait(60))
        raise ValueError

    with parallel.meanwhile(prepare):
        assert started.wait(60)
        block_ended.set()
    assert done == [True]


def test_nothing_is_prepared_where_the_cores_are_shared_out_already():
    prepared = []

    def work(item):
        with parallel.meanwhile(lambda: prepared.append(item)):
            return item

    assert parallel.in_parallel(work, range(20)) == list(range(20))
    assert not prepared
