"""Facts for the files in `theories/`. Each function takes a generator and a scale."""


def licences(choose, scale):
    n = 200 * scale
    return {
        "depends": [(p, choose.randrange(p)) for p in range(1, n) for _ in "abc"],
        "licence": [(p, choose.randrange(6)) for p in range(n)],
        "forbids": [(0, 5), (1, 5), (2, 4), (0, 4)],
        "release": [(choose.randrange(n),) for _ in range(4 * scale)],
    }


def timetable(choose, scale):
    courses = 60 * scale
    return {
        "takes": [(s, choose.randrange(courses)) for s in range(150 * scale) for _ in range(8)],
        "held": [(c, choose.randrange(30)) for c in range(courses) for _ in "abc"],
        "proposed": [(choose.randrange(courses), choose.randrange(30)) for _ in range(5 * scale)],
    }


def pharmacy(choose, scale):
    """A hospital's patients and one round's new orders. The formulary is the same at any size."""
    patients, drugs = [f"patient{n}" for n in range(80 * scale)], [f"drug{n}" for n in range(150)]
    classes, pick = [f"class{n}" for n in range(60)], choose.choice
    return {
        "in_class": [(drug, pick(classes[20:])) for drug in drugs],
        "subclass": [(classes[n], classes[n // 4 - 1]) for n in range(4, 60)],
        "class_interaction": [
            (pick(classes[4:]), pick(classes[4:]), pick([0.3, 0.6, 0.9])) for _ in range(40)
        ],
        "renal_limit": [(drug, pick([15, 30, 60])) for drug in choose.sample(drugs, 25)],
        "taking": [(p, pick(drugs)) for p in patients for _ in range(choose.randint(1, 9))],
        "allergy": [(p, pick(classes[4:])) for p in patients if choose.random() < 0.25],
        "kidneys": [(p, pick([None, *[choose.randint(10, 110)] * 4])) for p in patients],
        "ordered": [(pick(patients), pick(drugs)) for _ in range(15 * scale)],
        "overridden": [(pick(patients), pick(drugs)) for _ in range(3 * scale)],
    }


def crew(choose, scale):
    """Two weeks of an airline's roster, in hours, and some open flights in the second."""
    people, pick = [f"crew{n}" for n in range(40 * scale)], choose.choice
    bases, types = [f"base{n}" for n in range(2 * scale)], ["A319", "A320", "A321", "B737", "B738"]
    homes, flights, rostered = {person: pick(bases) for person in people}, [], []

    def flight(base, start):
        flights.append(
            (f"F{len(flights)}", base, pick(types), start, start + choose.randint(3, 11))
        )
        return flights[-1][0]

    for person in people:
        days = choose.sample(range(14), choose.randint(5, 9))
        rostered += [(person, flight(homes[person], 24 * d + choose.randint(5, 13))) for d in days]
    uncrewed = [(flight(pick(bases), choose.randrange(168, 330)),) for _ in range(4 * scale)]
    return {
        "crew": [*homes.items()],
        "rating": [(person, pick(types)) for person in people],
        "family": [(one, one[0]) for one in types],
        "flight": flights,
        "rostered": rostered,
        "leave": [(pick(people), at := choose.randrange(300), at + 72) for _ in range(6 * scale)],
        "uncrewed": uncrewed,
    }


def marriages(choose, scale):
    """Six generations, in which people have children with their neighbours."""
    width = 30 * scale

    def person(generation, number):
        return f"p{generation}_{number % width}"

    children = [(g, n) for g in range(1, 6) for n in range(width) for _ in "ab"]
    return {
        "parent": [(person(g - 1, n + choose.randrange(8)), person(g, n)) for g, n in children],
        "born": [(person(5, n), choose.randint(1980, 2010)) for n in range(width)],
        "engaged": [
            (person(5, n := choose.randrange(width)), person(5, n + choose.randrange(1, 15)))
            for _ in range(5 * scale)
        ],
    }


def guards(choose, scale):
    side = range(int(12 * scale**0.5))
    cells = [(x, y) for x in side for y in side]
    counts = {"wall": len(cells) // 5, "guard": 3 * scale, "step": 6 * scale}
    return {"cell": cells} | {name: choose.sample(cells, n) for name, n in counts.items()}


def sanctions(choose, scale):
    """Groups of 50 companies."""
    names, pick = [f"c{n}" for n in range(100 * scale)], choose.choice
    return {
        "owns": [
            (names[n - choose.randint(1, min(n % 50, 10))], name, round(choose.uniform(0.2, 1), 2))
            for n, name in enumerate(names)
            for _ in range(choose.randint(1, 2) if n % 50 else 0)
        ],
        "listed": [(pick(names), pick([0.5, 1.0])) for _ in range(2 * scale)],
        "payment": [(n, pick(names), pick(names), pick(range(5000))) for n in range(20 * scale)],
    }


def stacking(choose, scale):
    things = [f"o{n}" for n in range(20 * scale)]
    return {
        "volume": [(thing, choose.uniform(1, 5)) for thing in things],
        "density": [(thing, choose.uniform(0.2, 3)) for thing in things],
        "is_a": [(thing, choose.choice(["box", "table", "vase"])) for thing in things],
        "fragile": [(thing,) for thing in things if choose.random() < 0.5],
        "plan": [tuple(choose.sample(things, 2)) for _ in range(8 * scale)],
    }


def fares(choose, scale):
    airports, pick, between = range(10 * scale), choose.choice, choose.randint
    return {
        "leg": [
            (
                n,
                pick(airports),
                pick(airports),
                at := between(0, 19),
                at + between(1, 3),
                between(30, 300),
            )
            for n in range(150 * scale)
        ],
        "wanted": [(pick(airports), pick(airports), 500) for _ in range(3 * scale)],
    }


GOALS = {
    **{licences: "blocked", timetable: "refused", pharmacy: "alert", crew: "may_cover"},
    **{marriages: "barred", guards: "danger", sanctions: "hold", stacking: "approved"},
    fares: "offer",
}
