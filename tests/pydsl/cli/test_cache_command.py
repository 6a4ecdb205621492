"""`pydsl cache`."""

from support.commands import pydsl_command


def test_the_cache_command_lists_and_clears_only_its_own_files(tmp_path, monkeypatch):
    import pydsl

    monkeypatch.setenv("PYDSL_CACHE_DIR", str(tmp_path))
    (tmp_path / "notes.txt").write_text("mine")
    pydsl.compile(lambda x: -x)(1.0)
    assert "<lambda>(float)" in pydsl_command("cache", "list")[1]
    assert pydsl_command("cache", "clear")[0] == 0
    assert "entries: 0" in pydsl_command("cache")[1]
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
