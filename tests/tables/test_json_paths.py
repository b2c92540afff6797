import jmespath
from hypothesis import given
from hypothesis import strategies as st

from sinterwatch.tables.json_paths import find

VALUES = st.sampled_from(["a", "b", "1", 1, True, None, ["a"], {"id": "a"}])
TAGS = st.lists(VALUES | st.dictionaries(st.sampled_from(["id", "v"]), VALUES), max_size=6)
PATHS = ("[?id=='a']", "[?id=='a'].v", "[?id=='1'].v | [-1]", "[?id==`1`].v", "[?id!='a'].v")


@given(TAGS | VALUES)
def test_the_shortcut_finds_what_the_library_does(tags):
    message = {"values": tags}
    for path in (f"values{each}" for each in PATHS):
        assert find(path, message) == jmespath.search(path, message)
