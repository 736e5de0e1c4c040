from contact_rig_bringup.operator.keymap import PedalDebounce


def test_a_held_pedal_is_one_press_however_long_it_is_held():
    pedal = PedalDebounce(0.7)
    assert [pedal.passes(" ", now_s) for now_s in (0, 0.5, 1, 1.5, 3)] == [1, 0, 0, 0, 1]


def test_other_keys_always_pass_and_do_not_hold_the_pedal_back():
    pedal = PedalDebounce(0.7)
    assert all(pedal.passes(key, 0) for key in "yyb")
    assert not pedal.passes("\n", 0.1)


def test_a_held_pedal_is_one_press_with_caps_lock_on():
    pedal = PedalDebounce(0.7)
    assert [pedal.passes("B", now_s) for now_s in (0, 0.5, 0.53, 3)] == [1, 0, 0, 1]
