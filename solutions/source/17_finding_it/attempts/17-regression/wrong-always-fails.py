# fails: passes_on_right_versions
def test_to_input(to_input):
    raise AssertionError("it may have a bug")
