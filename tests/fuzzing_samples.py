"""Small files that between them use most of each format, for `fuzzing.py` to damage."""
# ruff: noqa: E501

from support import SMALL_GAME, clauses, fml, rule, term, variable

RULES = {
    "a.dl": """\
.import "tip.fml" as tip
.type Town <: symbol
.decl road(from: Town, to: Town, km: number, quality: degree)
road("Ely", "Bath", 0x10, 0.9). road("Bath", "York", 7, 0.6). /* and back */
.decl route(from: Town, to: Town, d: degree) in_order
route(a, b, d) :- road(a, b, _, d).
/// From {a} to {c}, at {d:.1%}.
route(a, c, min(d, very(e))) :- route(a, b, d), road(b, c, _, e), a != c.
.decl paid(a: Town, term: symbol, x: float) output
paid(a, t, x) :- route(a, _, d), tip(d * 10, x), tip.tip(x, t, _), !route(_, a, _); a = "X", t = a, x = 1.
.decl total(n: number, longest: symbol)
total(n / 2 % 5, a) :- n = sum km : { road(_, _, km, _) }, _ = max k : road(a, _, k, _).
.output total(IO=stdout, delimiter=",")
""",
    "b.dl": """\
.functor twice(x: number): number
.pragma "magic-transform" "n"
.decl n, m(x: number)
.decl same(a: symbol, b: symbol) eqrel
.decl small(x: number) inline
.decl u(x: unsigned, f: float) output
n(range(1, 9, 2)).
m(@twice(x) ^ 2 - (x bshl 1)) :- n(x), small(x), count : { n(y), y < x } < 3.
small(x) :- x < 6.
same(cat("a", to_string(x)), substr("word", x, 1)) :- m(x), match("[0-9]+", to_string(x)).
u(as(w, unsigned), sqrt(to_float("2.5"))) :- same(s, _), w = to_unsigned(strlen(s)) band 3u.
""",
    "c.test.dl": """\
.decl a, b(x: number, d: degree)
b(x, d / 2) :- a(x, d).
test("half") :- given(a(1, 0.5), a(2, 1)), b(1, about(0.25, 0.01)), !b(3, _).
""",
}

_DECLARED = ".decl r(name: symbol, n: number, u: unsigned, f: float, d: degree)\n"
FACTS = {
    "r.facts": "Ann\t-12\t7\t2.5e3\t0.5\nBø\t+16\t0\t-0\t1\n\nC d\t3\t9\tinf\t0\n",
    "quoted.txt": 'name,n,u,f,d\n"A, ""nn""",1,2,3.5,0.25\n"two\nlines",4,5,6,1\n',
    "sheet.csv": 'Title\nName;N;U;F;D\nAnn;1;2;"1.234,5";50%\nBo;-3;4;0,5;1\n',
}
FACTS_RULES = {
    "r.facts": _DECLARED + ".input r",
    "quoted.txt": _DECLARED + '.input r(filename="quoted.txt", rfc4180=true, headers=true)',
    "sheet.csv": _DECLARED,
}

_POINTS = '<point x="0" y="0"/><point x="4" y="1"/><point x="6" y="0.5"/><point x="9" y="0"/>'
_INPUT = variable(
    "x",
    term("low", "z", 1, 6),
    term("mid", "gaussian", 5, 2, complement=True),
    term("high", "trapezoid", 4, 6, 8, 10),
    f'<fuzzyTerm name="odd"><pointSetShape interpolationMethod="spline" degree="2">{_POINTS}'
    "</pointSetShape></fuzzyTerm>",
    '<fuzzyTerm name="both"><circularDefinition><and t-norm="PROD"><termName>low</termName>'
    "<termName>high</termName></and></circularDefinition></fuzzyTerm>",
)
_OUTPUT = variable(
    "y",
    *(term("a", "triangular", 0, 2, 4), term("b", "pi", 3, 7), term("c", "singleton", 9)),
    options='type="output" accumulation="PROBOR" defuzzifier="COA" defaultValue="5"',
)
_MAMDANI = fml(
    [_INPUT, _OUTPUT],
    [
        rule("x very low, x odd", "y a", "y c", 'name="one" weight="0.5" connector="or"'),
        rule("x slightly high, x both, x mid", "y b"),
    ],
    options='activationMethod="PROD"',
)
_TSK = fml(
    [
        variable("x", term("low", "leftLinear", 1, 6), term("high", "rectangular", 4, 10)),
        '<tskVariable name="z" type="output">\n<tskTerm name="t" order="1">'
        "<tskValue>1</tskValue><tskValue>2</tskValue></tskTerm>\n</tskVariable>",
    ],
    [
        f"<tskRule><antecedent>{clauses('x low')}</antecedent>\n<tskConsequent><tskThen>"
        f"{clauses('z t').replace('clause', 'tskClause')}</tskThen></tskConsequent></tskRule>"
    ],
).replace("mamdani", "tsk")
_OLD = """\
<?xml version="1.0" encoding="UTF-8"?>
<FuzzyController name="old" ip="127.0.0.1">
<KnowledgeBase>
<FuzzyVariable name="x" domainleft="0" domainright="10" scale="" type="input">
<FuzzyTerm name="low" complement="false"><TriangularShape Param1="0" Param2="2" Param3="9"/></FuzzyTerm>
</FuzzyVariable>
<FuzzyVariable name="y" domainleft="0" domainright="10" type="output" defuzzifier="COG">
<FuzzyTerm name="a"><TrapezoidShape Param1="0" Param2="2" Param3="5" Param4="9"/></FuzzyTerm>
</FuzzyVariable>
</KnowledgeBase>
<RuleBase name="r" activationMethod="MIN" andMethod="MIN" orMethod="MAX" type="mamdani">
<Rule name="one" connector="and" operator="MIN" weight="1.0">
<Antecedent><Clause><Variable>x</Variable><Term>low</Term></Clause></Antecedent>
<Consequent><Clause><Variable>y</Variable><Term>a</Term></Clause></Consequent>
</Rule>
</RuleBase>
</FuzzyController>
"""
_FLL = """\
Engine: sample
InputVariable: x
  enabled: true
  range: 0.000 10.000
  lock-range: false
  term: low Ramp 6 1
  term: mid Gaussian 5 2
  term: high Discrete 4 0 7 1 10 1
  term: top SShape 7 9
OutputVariable: y
  range: 0 10
  aggregation: Maximum
  defuzzifier: Centroid 100
  default: 5
  term: a Triangle 0 2 4
  term: b Trapezoid 3 5 7 9
OutputVariable: z
  range: 0 30
  defuzzifier: WeightedAverage TakagiSugeno
  default: nan
  term: c Constant 3
  term: d Linear 2 1
RuleBlock: rules
  conjunction: AlgebraicProduct
  disjunction: Maximum
  implication: Minimum
  activation: General
  rule: if x is very low or (x is mid and x is not top) then y is a with 0.5  # a remark
  rule: if x is high then y is b
RuleBlock: more
  rule: if x is low then z is c
  rule: if x is mid then z is d
"""
_FCL = """\
(* A remark. *)
FUNCTION_BLOCK sample
VAR_INPUT x : REAL; END_VAR
VAR_OUTPUT y : REAL; END_VAR
FUZZIFY x
  TERM low := (0, 1) (4, 0);
  TERM mid := gauss 5 2;
  TERM high := trape 4 6 8 10;
  RANGE := (0 .. 10);
END_FUZZIFY
DEFUZZIFY y
  TERM a := trian 0 2 4;
  TERM b := 8;
  METHOD : COG;
  DEFAULT := 5;
END_DEFUZZIFY
RULEBLOCK rules
  AND : MIN; ACT : PROD; ACCU : MAX;
  RULE 1 : IF x IS low OR (x IS mid AND x IS NOT high) THEN y IS a WITH 0.5;
  RULE 2 : IF x IS high THEN y IS b;
END_RULEBLOCK
END_FUNCTION_BLOCK
"""
_FIS = """\
[System]
Name='sample'
Type='{}'
NumInputs=1
NumOutputs=1
NumRules=2
AndMethod='min'
OrMethod='max'
ImpMethod='min'
AggMethod='max'
DefuzzMethod='{}'

[Input1]
Name='x'
Range=[0 10]
NumMFs=2
MF1='low':'gaussmf',[1.5 0]
MF2='high':'trapmf',[4 6 10 11]

[Output1]
Name='y'
Range=[0 10]
NumMFs=2
MF1='a':{}
MF2='b':{}

[Rules]
1, 1 (1) : 1
-2, 2 (0.5) : 2
"""
SYSTEMS = {
    "fml": {"a.fml": _MAMDANI, "b.fml": _TSK, "c.xml": _OLD},
    "fll": {"a.fll": _FLL},
    "fcl": {"a.fcl": _FCL},
    "fis": {
        "a.fis": _FIS.format("mamdani", "centroid", "'trimf',[0 2 4]", "'smf',[5 9]"),
        "b.fis": _FIS.format("sugeno", "wtaver", "'constant',[3]", "'linear',[2 1]"),
    },
}

RECORDS = {
    "sgf": "(;FF[4]CA[UTF-8]SZ[9]HA[2]KM[0.5]RU[NZ]DT[2020-01-02]PB[碁]AB[cc:dd][gg]PL[W]C[a\\]b]\n"
    ";W[ee](;B[];W[tt];AE[cc];B[ab])(;B[ba]))\n" + SMALL_GAME,
    "gib": "\\HS\n\\[GAMEBLACKNAME=흑돌 (3D)\\]\n\\[GAMEINFOMAIN=GRLT:0,ZIPSU:25,GONGJE:5\\]\n"
    "\\[GAMEDATE=2021- 3- 4-10-00-00\\]\n\\HE\n\\GS\nINI 0 1 2 &4\n"
    "STO 0 2 2 2 2\nSKI 0 3\nSTO 0 4 2 16 16\n\\GE\n",
    "ngf": "A game\n19\nBo 2D*\nAnn 1K*\nplace\n2\n0\n0\n20190102 [10:00]\n5\n"
    "Black wins by 2.5 points!\n2\nPMABWDDDD\nPMACBRRRR\n",
}

GTP = """\
1 boardsize 7
clear_board
komi 6.5
time_settings 30 5 1
kgs-time_settings byoyomi 30 5 3
time_left b 20 0
fixed_handicap 2
clear_board
set_free_handicap C3 E5
2 play white D4  # a remark
play b pass
undo
genmove b
lz-analyze w 10 avoid w A1,B2 1
kata-analyze b interval 10 ownership true maxmoves 3
kata-set-rules japanese
final_status_list dead
showboard
final_score
quit
"""

TURTLE = """\
@prefix : <http://example.org/t#> .
PREFIX owl: <http://www.w3.org/2002/07/owl#>
# A remark.
:A a owl:Class ; owl:equivalentClass [ owl:unionOf ( :B :C ) ] .
:x :says \"\"\"two
lines\"\"\"@en, 'it'^^:t, -1.5e3 .
"""

TABLE_RULES = """.type Pair = [a: number, rest: Pair]
.decl r(m: symbol, t: time?, x: float?, n: number, d: duration?, p: Pair)"""
_TABLE_ROWS = 'a,13/04/2026 8:10 PM,1.5,2,1:30,"[1, nil]"\n"b",2026-01-02T03:04Z,,-7,PT1S,nil\n'
TABLES = {
    "a.csv": "m,t,x,n,d,p\n" + _TABLE_ROWS,
    "long.csv": "m,t,x,n,d,p\n" + _TABLE_ROWS * 70,
    "a.json": '[{"m": "a", "t": "2026-01-02", "x": 1.5, "n": 2, "p": [1, null]}, {"m": 7, "n": 0}]',
}
