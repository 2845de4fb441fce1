import time

from bots.recent import Recent


def test_the_oldest_entry_makes_room():
    recent = Recent(seconds=60, capacity=2)
    for key in "abac":
        recent.put(key, key)
    assert [recent.get(key) for key in "abc"] == ["a", None, "c"]


def test_an_expired_entry_is_not_given_out_or_held_on_to():
    recent = Recent(seconds=0.01)
    recent.put("old", 1)
    time.sleep(0.03)
    assert recent.get("old") is None
    recent.put("new", 2)
    assert list(recent._entries) == ["new"]
