"""KataGo's nets in our runtime, with KataGo itself as the oracle."""

import gzip

import numpy as np
import pytest
from support import SAMPLE, SMALL_GAME, json_lines, need_module, need_program

from kosumi.app.go.engines import EngineChoice, open_engine
from kosumi.base.errors import KosumiError
from kosumi.engine import board
from kosumi.engine.katago import KataGo, packaged_net, position_query
from kosumi.engine.network import weights
from kosumi.engine.network.runtime import Network, black_sign, read_net
from kosumi.engine.points import PASS
from kosumi.engine.records.game import read_games
from kosumi.engine.replay import replay, step_array

WIDTH, INNER, POOLED, HEAD = 40, 24, 8, 12


class RandomNet:
    """A file in KataGo's format, with every kind of block that its version allows."""

    def __init__(self, version, is_binary=True):
        self.version, self.is_binary = version, is_binary
        self.random, self.content = np.random.default_rng(version), b""
        self.words(
            "random-net", version, 22, 19, *[20, 20, 20, 30, 40, 0.25, 150] * (version >= 13)
        )
        self.words(*[0] * 8 * (version >= 15), "trunk", 2 + (version >= 11), WIDTH, INNER)
        self.words(INNER - POOLED, POOLED, POOLED, *[0] * 6 * (version >= 15))
        self.convolution(3 if version >= 11 else 5, 22, WIDTH)
        self.matrix(19, WIDTH)
        self.blocks(WIDTH)
        if version >= 11:
            self.words("nested_bottleneck_block", "nest", 2)
            self.convolution(1, self.norm(WIDTH), INNER)
            self.blocks(INNER)
            self.convolution(1, self.norm(INNER), WIDTH)
        self.norm(WIDTH)
        self.policy_head(4 if version == 16 else 2 if version >= 12 else 1)
        self.value_head()

    def blocks(self, width):
        self.words("ordinary_block", "plain")
        self.convolution(3, self.norm(width), INNER)
        self.convolution(3, self.norm(INNER), width)
        self.words("gpool_block", "pooling")
        self.convolution(3, self.norm(width), INNER - POOLED)
        self.convolution(3, width, POOLED)
        self.matrix(3 * self.norm(POOLED), INNER - POOLED)
        self.convolution(3, self.norm(INNER - POOLED), width)

    def policy_head(self, policies):
        self.words("policy", *[policies, 0, 0, 0] * (self.version >= 17))
        self.convolution(1, WIDTH, HEAD)
        self.convolution(1, WIDTH, POOLED)
        self.matrix(3 * self.norm(POOLED), HEAD)
        self.convolution(1, self.norm(HEAD), policies)
        if self.version >= 15:
            self.matrix(3 * POOLED, HEAD, has_bias=True)
            self.activation()
        self.matrix(HEAD if self.version >= 15 else 3 * POOLED, policies)

    def value_head(self):
        self.words("value", *[0, 0, 0] * (self.version >= 17))
        self.convolution(1, WIDTH, HEAD)
        self.matrix(3 * self.norm(HEAD), INNER, has_bias=True)
        self.activation()
        self.matrix(INNER, 3)
        self.words("outcomes", 3)
        self.floats(np.array([0.2, 0.1, -30]))  # No game ends without a result.
        self.matrix(INNER, 6 if self.version >= 9 else 4, has_bias=True)
        self.convolution(1, HEAD, 1)

    def convolution(self, side, inputs, outputs):
        self.words("convolution", side, side, inputs, outputs, 1, 1)
        self.floats(self.random.normal(0, 1 / side / inputs**0.5, side * side * inputs * outputs))

    def matrix(self, inputs, outputs, has_bias=False):
        self.words("matrix", inputs, outputs)
        self.floats(self.random.normal(0, inputs**-0.5, inputs * outputs))
        if has_bias:
            self.words("bias", outputs)
            self.floats(self.random.normal(0, 0.3, outputs))

    def norm(self, width):
        has_scale = int(self.random.integers(2))
        self.words("norm", width, 0.1, has_scale, 1)
        for least in (-0.5, 0.5, *[0.5] * has_scale, -0.5):
            self.floats(least + self.random.random(width))
        self.activation()
        return width

    def activation(self):
        kind = self.random.choice(["MISH", "MISH", "RELU", "IDENTITY"])
        self.words("activation", *[f"ACTIVATION_{kind}"] * (self.version >= 11))

    def words(self, *words):
        self.content += "".join(f"{word}\n" for word in words).encode()

    def floats(self, values):
        values = values.astype("<f4")
        text = " ".join(map(str, values)).encode()
        self.content += (b"@BIN@" + values.tobytes() if self.is_binary else text) + b"\n"


def saved(folder, content, name="net.bin.gz"):
    (folder / name).write_bytes(gzip.compress(content, 1) if name.endswith(".gz") else content)
    return folder / name


def random_game(size, moves):
    """Its steps and positions. Most moves are random, so strings are short and often taken."""
    random, steps, positions = np.random.default_rng(size), [], [board.empty_position(size)]
    while len(steps) < moves:
        position, point = positions[-1].copy(), int(random.integers(size * size))
        color, tools = int(position[board.TO_PLAY]), (board.neighbour_table(size),)
        if board.play(position, *tools, color, point, board.new_work(size)) == board.LEGAL:
            steps.append((1, color, point))
            positions.append(position)
    return np.array(steps), np.array(positions)


def assert_as_katago(net, folder, cases, slack=1):
    """Each case has the steps, their positions, the turns to compare, the size and the komi."""
    config, network = folder / "unturned.cfg", Network(net, "cpu")
    settings = "numAnalysisThreads=1 numSearchThreads=1 nnMaxBatchSize=1 nnRandomize=false"
    settings += " nnCacheSizePowerOfTwo=8 ignorePreRootHistory=false rootPolicyOptimism=0"
    config.write_text(settings.replace(" ", "\n"))
    asked = {"maxVisits": 1, "includePolicy": True, "includeOwnership": True}
    queries = [
        position_query(steps, size, komi) | asked | {"analyzeTurns": list(turns)}
        for steps, _, turns, size, komi in cases
    ]
    with KataGo(need_program("katago"), net, 1, config=config) as katago:
        replies = list(katago.analyse(queries))
    assert len(replies) == sum(len(case[2]) for case in cases)
    for index, reply in replies:
        _, positions, _, size, komi = cases[index]
        position = positions[reply["turnNumber"], None]
        policy, win, lead, ownership, _ = network.evaluate(position, size, komi)
        odds, [sign], theirs = (
            np.exp(policy[0] - policy.max()),
            black_sign(position),
            reply["rootInfo"],
        )
        assert odds / odds.sum() == pytest.approx(np.clip(reply["policy"], 0, 1), abs=0.008 * slack)
        assert sign * lead[0] == pytest.approx(theirs["scoreLead"], abs=0.05 * slack)
        assert 1 / (1 + np.exp(-sign * win[0])) == pytest.approx(
            theirs["winrate"], abs=0.003 * slack
        )
        assert sign * ownership[0] == pytest.approx(reply["ownership"], abs=0.01 * slack)


@pytest.mark.parametrize("version", [8, 11, 14, 15, 16])
def test_every_version_block_and_board_size_gives_what_katago_gives(tmp_path, version):
    boards = {2: 0.5, 5: -3, 7: 9, 10: 6.5, 13: 7, 19: 40}
    cases = [(*random_game(size, size), [0, size], size, komi) for size, komi in boards.items()]
    assert_as_katago(saved(tmp_path, RandomNet(version).content), tmp_path, cases)


def test_a_real_net_is_told_of_ladders_captures_and_passes_as_katago_tells_it(tmp_path):
    [game] = read_games(SAMPLE)
    positions = replay(game)
    captures = np.flatnonzero(np.diff((positions[:, :361] != 0).sum(1)) < 1)
    turns = [turn for turn in captures.tolist() if game.moves[turn].point != PASS][:6]
    steps, small = random_game(9, 40)
    small = np.concatenate([small, small[-1:]])
    board.play(small[-1], board.neighbour_table(9), 1, PASS, board.new_work(9))
    cases = [
        (
            step_array(game),
            positions,
            sorted({0, 30, *np.add.outer(turns, [1, 2]).ravel().tolist()}),
            19,
            6,
        ),
        (np.vstack([steps, (1, 1, PASS)]), small, range(34, 42), 9, 7.5),
    ]
    assert_as_katago(packaged_net(need_program("katago")), tmp_path, cases, slack=2)


@pytest.fixture
def outputs():
    positions = random_game(9, 12)[1]
    return lambda net: np.hstack([*map(np.ravel, Network(net, "cpu").evaluate(positions, 9, 7))])


def test_a_net_is_the_same_as_text_unpacked_or_renamed(tmp_path, outputs):
    binary, text = RandomNet(17).content, RandomNet(17, is_binary=False).content
    expected = outputs(saved(tmp_path, binary))
    windows = text.replace(b"\n", b"\r\n")
    for name, content in {"a.txt.gz": text, "a.bin": binary, "download": windows}.items():
        np.testing.assert_array_equal(outputs(saved(tmp_path, content, name)), expected)


def test_torch_runs_a_net_as_the_compiled_code_does(tmp_path):
    need_module("torch")
    from kosumi.engine.network.gpu import TorchTrunk

    path, positions = saved(tmp_path, RandomNet(15).content), random_game(11, 10)[1]
    network = Network(path, "cpu")
    compiled = network.evaluate(positions, 11, 7)
    network._trunk = TorchTrunk(read_net(path).layers(), "cpu")
    for ours, theirs in zip(compiled, network.evaluate(positions, 11, 7), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=0.05)


def test_komi_beyond_what_the_net_is_shown_still_counts(tmp_path):
    network = Network(saved(tmp_path, RandomNet(8).content))
    leads = network.evaluate(np.tile(board.empty_position(9), (2, 1)), 9, np.array([101, 301])).lead
    assert leads[0] - leads[1] == pytest.approx(200)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"net\n15", b"net\n5", "model version 5"),
        (b"net\n15", b"net\n18", "model version 18"),
        (b"150\n0\n", b"150\n1\n", "imitating people"),
        (b"0\ntrunk", b"1\ntrunk", "an option of a later KataGo"),
        (b"gpool_block", b"transformer_ffn_block", "transformer blocks"),
        (b"ACTIVATION_MISH", b"ACTIVATION_SILU", "ACTIVATION_SILU"),
        (b"gpool_block", b"gpool_b", "damaged or cut short, at 'pooling'"),
        (b"matrix\n19\n40", b"matrix\n38\n20", "damaged"),
        (b"matrix\n19\n40", b"matrix\n19\n" + b"9" * 30, "damaged"),
        (b"\n0.1\n", b"\nnan\n", "damaged"),
        (b"\n0.1\n", b"\n-9\n", "damaged"),
    ],
)
def test_an_unsupported_or_damaged_net_is_refused_with_its_cause(tmp_path, old, new, cause):
    with pytest.raises(KosumiError, match=cause):
        Network(saved(tmp_path, RandomNet(15).content.replace(old, new, 1)))


@pytest.mark.parametrize("is_binary", [True, False])
def test_a_net_that_is_cut_short_anywhere_is_refused(tmp_path, is_binary):
    content = RandomNet(15, is_binary).content
    for length in np.geomspace(30, len(content) - 40, 12).astype(int):
        with pytest.raises(KosumiError, match="cut short"):
            Network(saved(tmp_path, content[:length], "net"))
    with pytest.raises(KosumiError, match="cut short"):
        Network(saved(tmp_path, gzip.compress(content, 1)[:-9], "net"))


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "MAX_WEIGHTS_MB", 1)
    with pytest.raises(KosumiError, match="limit of 1 MB"):
        Network(saved(tmp_path, bytes(2 << 20)))


def test_the_variable_sets_the_default_and_the_flag_overrules_it(kosumi, tmp_path, monkeypatch):
    def predicted(*options):
        return json_lines(kosumi("predict", game, "--json", *options), "predict")[0]

    net, game = (
        saved(tmp_path, RandomNet(15).content),
        saved(tmp_path, SMALL_GAME.encode(), "a.sgf"),
    )
    shipped, strong, katago = (predicted("--weights", name) for name in ("default", "strong", net))
    assert predicted() == shipped != strong != katago
    assert {len(set(line)) for line in katago["ahead"]} == {3}
    monkeypatch.setenv("KOSUMI_WEIGHTS", str(net))
    assert (predicted(), predicted("--weights", "default")) == (katago, shipped)
    assert open_engine(EngineChoice()).description == "KataGo's net random-net"
    monkeypatch.setenv("KOSUMI_WEIGHTS", "strong")
    assert open_engine(EngineChoice()).description == "Kosumi's net strong"
    monkeypatch.setenv("KOSUMI_WEIGHTS", "missing.bin.gz")
    assert "KOSUMI_WEIGHTS" in kosumi("predict", game, status=1).stderr
