from kosumi.engine.process import ChildProcess


def test_a_program_may_go_on_printing_while_it_ends(tmp_path):
    script = 'read _; echo =; sleep 0.3; echo; echo saved > "$0"'
    program = ChildProcess(["/bin/sh", "-c", script, str(tmp_path / "log")], "an engine")
    program.send("quit")
    program.close(grace=10)
    assert (tmp_path / "log").read_text() == "saved\n"
