import threading

from kgqa.interfaces.served import Served


def test_a_large_graph_is_served_while_its_predictor_is_fitted(example, monkeypatch):
    fitters, fitted = [], threading.Event()

    def fit(kb):
        fitters.append(threading.current_thread())
        fitted.set()

    monkeypatch.setattr("kgqa.interfaces.served._SMALL_GRAPH", 0)
    monkeypatch.setattr(type(example), "prepare_predictions", fit)
    Served(example).prepare()
    assert fitted.wait(60) and threading.current_thread() not in fitters
