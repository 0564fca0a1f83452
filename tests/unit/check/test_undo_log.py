from kindpull._executors.kind.undo_log import UndoLog


def test_images_kept_for_the_end_are_removed_after_a_kill(tmp_path):
    removed = {}

    def undo_log():
        return UndoLog(None, None, removed.update, tmp_path / "undo.jsonl", 60)

    killed = undo_log()
    killed.withdraw_later("r.example/a:1", {"registry": "sha256:1"})
    killed.undo(keep_images=True)
    killed.withdraw_later("r.example/a:1", {})  # by the next release
    assert removed == {}

    undo_log()

    assert removed == {"r.example/a:1": {"registry": "sha256:1"}}
