import pytest

URL = "rtsp://viewer:secret@127.0.0.1/live"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["activity", URL, "-o", "out"], "only `vidstate watch`"),
        (["watch", "night.mp4", "--scene", URL], "--scene must name"),
    ],
)
def test_a_url_in_the_wrong_place_is_refused_without_its_password(cli, tmp_path, arguments, message):
    result = cli(*arguments, cwd=tmp_path)
    assert result.returncode == 1 and message in result.stderr
    assert "secret" not in result.stdout + result.stderr and not list(tmp_path.iterdir())
