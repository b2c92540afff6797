import pytest

from sinterwatch.config.edit import set_keys
from sinterwatch.config.load import load_config
from sinterwatch.errors import InputError
from sinterwatch.passwords import hash_password, hash_token

CORNERS = [[0.1, 0.2], [0.9, 0.2], [0.9, 0.6], [0.1, 0.6]]
CAMERA = '# the tail\n[cameras.a]\nsource = "sim://"\n'
FACE = ["cameras", "a", "face"]


@pytest.mark.parametrize(
    "text",
    [
        CAMERA,
        CAMERA + "face.aspect = 3",
        CAMERA + "face = { aspect = 3 }\n",
        CAMERA + "[journal]\n[cameras.a.face]\naspect = 3\n",
        '# the tail\ncameras.a.source = "sim://"\nweb.time_zone = "UTC"\n[journal]\n',
        "\ufeff" + CAMERA.replace("\n", "\r\n"),
    ],
)
def test_keys_are_set_again_and_again_however_the_file_is_laid_out(tmp_path, text):
    path, secret = tmp_path / "sinterwatch.toml", hash_password("a password")
    path.write_bytes(text.encode())
    path.chmod(0o640)
    for name in ("shift-a", 'смена "Б"', "shift-a"):
        set_keys(path, FACE, {"corners": CORNERS, "aspect": None})
        set_keys(path, ["web", "logins"], {name: secret})
        set_keys(path, ["web"], {"token": hash_token(name)})
    config = load_config(path)
    assert config.cameras["a"].face.model_dump(mode="json") == {"corners": CORNERS, "aspect": None}
    assert (len(config.web.logins), config.web.token) == (2, hash_token("shift-a"))
    assert path.read_text().startswith("# the tail")
    assert path.stat().st_mode & 0o777 == 0o640


def test_a_change_that_would_break_the_config_is_not_written(tmp_path):
    path = tmp_path / "sinterwatch.toml"
    path.write_text(CAMERA)
    with pytest.raises(InputError, match="aspect"):
        set_keys(path, FACE, {"aspect": 99})
    assert path.read_text() == CAMERA


def test_a_section_that_was_pasted_twice_is_explained(tmp_path):
    path = tmp_path / "sinterwatch.toml"
    path.write_text(CAMERA + "[cameras.a.face]\naspect = 3\n" * 2)
    with pytest.raises(InputError, match=r"line 6.*replace the old lines"):
        load_config(path)
