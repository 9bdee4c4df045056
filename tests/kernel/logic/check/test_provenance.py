import pytest

from kosumi.kernel import KosumiError, load

THEORY = {
    "main.dl": (
        '// Cups.\n.include /* part */ "part.dl"\n.import "tip.fml" as tip\n.include "part.dl"\n'
        '/// Says {x}.\ncup(?x, 1.50) :- größe.a(?x, "a // \\" b"), ?x != 0x1Fu, 1band 2<=3.\n'
    ),
    "part.dl": ".type T <: symbol\n.decl cup(x: T, d: degree)\ncup(10.0.0.1, @f(-1)).",
    "tip.fml": '<fuzzySystem  name="tip">\n</fuzzySystem>',
}
RELEASED_HASH = "51e1e52c1eb375c3"  # As e77c586 wrote it for THEORY.


def load_learned(folder, old="", new=""):
    for name, text in THEORY.items():
        (folder / name).write_text(text.replace(old, new), "utf-8")
    (folder / "learned.dl").write_text(f'.pragma "learned-from" "1 {RELEASED_HASH} main.dl"')
    return load(folder / "learned.dl")


@pytest.mark.parametrize("edit", [("", ""), (", ", " , /* so */\n"), ("Says", "Tells")])
def test_a_released_hash_verifies_whatever_the_layout_and_comments(edit, tmp_path):
    assert load_learned(tmp_path, *edit).warnings == []


@pytest.mark.parametrize("edit", [("<=", "<"), ("a //", "a  //"), ("@f", "@g"), ('"tip"', '"top"')])
def test_a_change_to_any_file_of_the_theory_is_refused(edit, tmp_path):
    with pytest.raises(KosumiError, match="stale-learned-rules"):
        load_learned(tmp_path, *edit)
