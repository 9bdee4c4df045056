import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from kosumi.base.files import confined
from kosumi.kernel import KosumiError, load
from kosumi.kernel.logic.syntax.lexer import as_written, code_tokens
from kosumi.kernel.logic.syntax.preprocessor import Preprocessor

N = ".decl n(x: number)\n"


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(main, **others):
        for name, text in {"main.dl": main, **others}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        return "main.dl"

    return write


def numbers(path, **options):
    return sorted(x for (x,) in load(path, **options).run()["n"])


def problem(path):
    with pytest.raises(KosumiError) as raised:
        load(path)
    return f"{raised.value.first.place} {raised.value.first.cause}"


def preprocessed(text):
    source = Preprocessor(lambda *_: text, (), ()).source(Path("a.dl"), None)
    assert as_written(source.text) == text
    return [token.text for token in code_tokens(source.text)]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ('#define A 1 // one\nf(A, AB, "A") /* A */', 'f(1, AB, "A")'),
        ('#define F(x, y) x + \\\n y\nF((1, 2), /* ) */\n ")") F', '(1, 2) + ")" F'),
        ("#define C c\n#define G(x) x\nC.r(1) G(d).r(2) e.C(3)", "c.r(1) d.r(2) e.c(3)"),
        ('#define S(x) #x\n#define P(a, b) a ## b\nS(a  +"b") P(x, 1)', '"a +\\"b\\"" x1'),
        ("#define F(...) f(__VA_ARGS__)\n#define G F\nG(1, 2)", "f(1, 2)"),
        ("#define A A + B\n#define B A\nA\n#undef A\nA", "A + A A"),
        ("#if 0\n#if 1\na\n#else\nb\n#endif\n#elif 2 > 1\nc\n#else\nd\n#endif", "c"),
        ("#ifdef X\n#error no\n#what\n#endif\n#ifndef X\na\n#endif\n", "a"),
        ("#if defined(RAM_DOMAIN_SIZE) && !X\nRAM_DOMAIN_SIZE\n#endif", "64"),
        ('/*\n#define A 1\n*/ A \\\n "b\\\nc"', 'A "bc"'),
    ],
)
def test_meaning(text, meant):
    assert preprocessed(text) == [token.text for token in code_tokens(meant)]


@pytest.mark.skipif(not shutil.which("mcpp"), reason="Soufflé's preprocessor is not installed")
def test_random_macros_mean_what_they_do_to_mcpp():
    def value(choose, depth, known):
        form = choose.choice(["{} + {}", "F({}, {})", "G({})", "({})", "r.s({})"])
        parts = (value(choose, depth - 1, known) for _ in range(2))
        return form.format(*parts) if depth else choose.choice(["A", "B", "1", '"A,"', *known])

    for seed in range(40):
        choose, lines = random.Random(seed), []
        for head, known in (("A", ""), ("G(x)", "x"), ("B", ""), ("F(x, y)", "xy")):
            lines += [f"#if {choose.randrange(4)} || defined(B)"]
            lines += [f"#define {head} {value(choose, choose.randrange(3), known)}", "#endif"]
            lines += [value(choose, 2, "")]
        text = "\n".join(lines) + "\n"
        theirs = subprocess.run(["mcpp", "-W0"], input=text, capture_output=True, text=True)
        assert preprocessed(text) == [token.text for token in code_tokens(theirs.stdout)], text


def test_includes_share_macros_and_are_looked_for_in_the_folders(files):
    main = files(
        f'{N}#include "a.h"\n#include "a.h"\n#define V 2\n#include <b.h>\n#undef V\n'
        '#define V W\n#include "b.h"\n.include "c.dl"\n.include "c.dl"',
        **{"a.h": "#pragma once\n.decl a()\n#define W 3", "lib/b.h": "n(V + K)."},
        **{"lib/c.dl": ".once\n.decl c()\nn(K + __LINE__)."},
    )
    assert numbers(main, include_dirs=["lib"], macros={"K": 10}) == [12, 13]
    assert problem(main) == "main.dl:5:10 cannot read 'b.h': No such file or directory"


def test_an_include_may_be_a_part_of_a_statement(files):
    main = files(
        f"{N}n(1). /* First. */\n/* Then: */ #define K 4\n"
        'n(x + 1) :-\n#include "a.h"\n#include "b.h"\n.',
        **{"a.h": "n(x) // Any.", "b.h": ", x < K"},
    )
    assert numbers(main) == [1, 2, 3, 4]


def test_errors_and_proofs_name_the_place_that_was_written(files):
    macros = "#define LONG_ONE 1 + 0\n#define RULE(x) n(x + 1) :- \\\n n(x), x < 2.\n"
    main = files(f'#include "m.h"\n{N}n(LONG_ONE).\nRULE(\ny) RULE(z)', **{"m.h": macros})
    assert "main.dl:4" in load(main).run().why("n(2)").to_text()
    files(f'#include "m.h"\n{N}RULE(\ny) n(LONG_ONE) :- m(1).')
    assert problem(main) == "main.dl:4:19 unknown relation 'm'"
    files(f'#include "m.h"\n{N}  RULE(;)')
    assert problem(main) == "main.dl:3:3 expected a value, found ';'"


DOUBLING = "#define M0 1\n" + "".join(f"#define M{i + 1} M{i}+M{i}\n" for i in range(50))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('\n#include "main.dl"', "2:10 includes are nested more than 100 deep"),
        (DOUBLING + "n(M50).", "52:3 this macro would make more than 50,000 tokens"),
        ("#define F(x) x\n" + "F(" * 150 + ")" * 150, "2:1 these macros are nested more than 100"),
        ("#define F(x) x\nF(1, 2)", "2:1 macro F requires 1 arguments"),
        ("#define F(x) x\nF(1", "2:1 this macro's arguments have no ')'"),
        ("#if 1\n", "1:1 this has no #endif"),
        ("#endif", "1:1 this #endif has no #if"),
        ("#if 1\n#else\n#else\n#endif", "3:1 this #else follows an #else"),
        ("#if 1 +\n#endif", "1:1 this condition is not an integer expression"),
        ("#if 1 << 99999999999\n#endif", "1:1 a condition may shift only"),
        ("#define\n", "1:1 expected the name of a macro"),
        ("#define F(x\n", "1:1 missing ')'"),
        ("#define F(,) x\n", "1:1 this macro cannot be read"),
        ("#include\n", "1:1 expected a file"),
        ("#error Set N.", "1:1 #error Set N."),
        ("# A note", "1:1 unknown directive #A"),
    ],
)
def test_bad_input(files, text, said):
    assert problem(files(text)).startswith(f"main.dl:{said}")


def test_an_include_stays_in_the_folder_that_it_is_confined_to(files, tmp_path):
    files("", **{"secret.h": N, "set/a.dl": '#define OUT "../secret.h"\n#include OUT'})
    with confined(tmp_path / "set"):
        assert problem("set/a.dl") == "set/a.dl:2:10 'secret.h' is outside the ruleset's folder"


def test_pcpp_is_imported_only_for_macros(files):
    main = files('#include "a.h"\n#ifdef X\n#endif', **{"a.h": "#pragma once"})
    code = (
        "import pathlib, sys\n"
        "from kosumi.kernel.logic.syntax.preprocessor import Preprocessor\n"
        f"Preprocessor(lambda p, _: p.read_text(), (), ()).source(pathlib.Path({main!r}), None)\n"
        "sys.exit('pcpp' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
