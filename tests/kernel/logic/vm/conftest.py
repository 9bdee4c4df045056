import pytest

from kosumi.kernel.logic.vm import (
    hot_rules,
    indexes,
    machine,
    sharing,
    sorting,
    tables,
    vector_sorts,
)
from kosumi.kernel.logic.vm import team as t


@pytest.fixture
def eager(monkeypatch):
    """Has threads share even small runs, and gives the list of the teams that shared a loop."""
    shared, dismiss = [], sharing.LaneTeam.dismiss

    def note(team):
        shared.extend([team] * bool(team._fields[t.PASS]))
        dismiss(team)

    monkeypatch.setattr(sharing.LaneTeam, "dismiss", note)
    monkeypatch.setattr(machine, "STEPS_BETWEEN_LOOKS", 60)
    monkeypatch.setattr(sharing, "STEPS_BETWEEN_GLANCES", 10)
    monkeypatch.setattr(sharing, "STEPS_IN_A_LANE", 300)
    monkeypatch.setattr(sharing, "WORDS_IN_A_LANE", 128)
    monkeypatch.setattr(sharing, "ROWS_INDEXED_ALONE", 2)
    for module in (indexes, sorting, tables, vector_sorts):
        monkeypatch.setattr(module, "ROWS_FOR_A_THREAD", 24)
    monkeypatch.setattr(hot_rules, "warm", lambda *_: None)
    return shared
