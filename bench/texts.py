"""Seeded text to stream and to store. A reply is a sequence of deltas of a few words each."""

import functools
import itertools
import random

END = "ENDOFREPLY"
COMMON = """the of and to in is that for it as with on by this from or an be are not which each
request server client stream message reply buffer socket queue worker thread database index query
cache model token block event state value result error retry order batch write read send receive
store render update measure compare return small large first last quickly safely between before
after because while until every another simple common useful careful different enough"""
SYLLABLES = [consonant + vowel for consonant in "bdklmnprsv" for vowel in "aeiou"]
INVENTED = ["".join(random.Random(n).choices(SYLLABLES, k=2 + n % 3)) for n in range(20_000)]
WORDS = COMMON.split() + INVENTED
# As in real prose, a word's frequency falls with its rank.
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
DIFFERENT_ANSWERS = 500
TABLE_COLUMNS = 16


def words(rng, count):
    return " ".join(rng.choices(WORDS, cum_weights=WEIGHTS, k=count))


def markdown(rng):
    """Sections of 100 deltas: a heading, prose, a list, a code block and a table."""
    some = functools.partial(words, rng)
    while True:
        yield f"\n\n## {some(4).capitalize()}\n\n"
        for _ in range(4):
            yield from (f"{some(4)} " for _ in range(14))
            yield f"**{some(2)}** `{some(1)}` {some(1)}.\n\n"
        for _ in range(6):
            yield from (f"- {some(4)} ", f"{some(4)}\n")
        yield "\n```python\n"
        yield from (f"{some(1)}_id = get_{some(1)}({n}, '{some(1)}')\n" for n in range(14))
        yield "```\n\n"
        yield f"| {some(2)} | {some(2)} |\n|---|---|\n"
        yield from (f"| {some(2)} | {some(2)} |\n" for _ in range(9))
        yield f"\n{some(4)}."


def code(rng):
    """One block, a line to each delta."""
    yield "```typescript\n"
    while True:
        name, field, kind = words(rng, 3).split()
        yield f"export function {name}_of(rows: Array<{kind.title()}>): string {{\n"
        for n in range(rng.randint(1, 9)):
            yield f"  const {field}{n} = rows.filter((row) => row.{name} > {rng.random():.3f});\n"
        yield f"  return `{words(rng, 3)} ${{{field}0.length}}`; // {words(rng, 4)}\n"
        yield "}\n"


def table(rng):
    """One table, a quarter of a row to each delta."""
    yield f"| {' | '.join(words(rng, TABLE_COLUMNS).split())} |\n{'|---' * TABLE_COLUMNS}|\n"
    for n in itertools.count(1):
        cells = [words(rng, 2), f"**{words(rng, 1)}**", f"{rng.random():.2%}", f"`{n}`"]
        yield f"| {' | '.join(cells)} " + ("" if n % (TABLE_COLUMNS // 4) else "|\n")


def cjk(rng):
    """Long paragraphs without spaces."""
    letters = [*map(chr, range(0x4E00, 0x5600)), *map(chr, range(0x3041, 0x3094)), "😀"]
    while True:
        phrase = "".join(rng.choices(letters, k=rng.randint(4, 12)))
        shapes = ["{}", "{}、", "{}。", "**「{}」**", "{}。\n\n"]
        yield rng.choices(shapes, [20, 10, 6, 2, 1])[0].format(phrase)


def maths(rng):
    """A formula in every other delta, each different."""
    while True:
        a, b, c = (rng.randint(2, 999) for _ in range(3))
        yield f"{words(rng, 4)} "
        yield rng.choice(
            [
                rf"$x_{{{a}}}^{{{b}}} + \sqrt{{{c}}}$ ",
                rf"\(\alpha_{{{a}}} \le \frac{{{b}}}{{{c}}}\) ",
                "\n\n$$\n" rf"\sum_{{k=1}}^{{{a}}} \int_0^{{{b}}} e^{{-{c}kt}}\,dt" "\n$$\n\n",
                "\n\n$$\n" rf"\begin{{pmatrix}} {a} & {b} \\ {c} & \pi \end{{pmatrix}}" "\n$$\n\n",
            ]
        )


def gantt(rng):
    """Times in milliseconds, read as seconds, with every weekend to be counted out."""
    yield "```mermaid\ngantt\ndateFormat X\nexcludes weekends\n"
    while True:
        yield f"{words(rng, 1)} : 1700000000000, 1702592000000\n"


def addresses(rng):
    return (f"{words(rng, 1)}{n}@example.com " for n in itertools.count())


def nesting(rng):
    yield from itertools.repeat("> - ", 5000)
    yield from itertools.repeat("[*a ")


def accents(rng):
    """Marks that normalising has to sort, on one letter."""
    yield "e"
    yield from itertools.repeat("\u0301\u0316" * 50)


KINDS = {
    kind.__name__: kind
    for kind in (markdown, code, table, cjk, maths, gantt, addresses, nesting, accents)
}


@functools.cache
def deltas(kind, count, seed=0):
    return tuple(itertools.islice(KINDS[kind](random.Random(seed)), count))


def ending(text):
    """What closes `text`, so that the end marker is a paragraph of its own."""
    return ("\n```" if text.count("```") % 2 else "") + f"\n\n{END}"


def rare_word(seed):
    return f"topic{seed}x"


def conversation(messages, seed=0, answer_deltas=100):
    """Short questions and their answers in turn. The last message holds the end marker."""
    rng = random.Random(seed)
    texts = [
        "".join(deltas("markdown", answer_deltas, rng.randrange(DIFFERENT_ANSWERS)))
        if n % 2
        else f"{words(rng, 8).capitalize()} {rare_word(seed)}?"
        for n in range(messages)
    ]
    return [*texts[:-1], texts[-1] + ending(texts[-1])]


def title(seed):
    return f"Chat {seed} on {words(random.Random(seed), 3)}"


def lines(kind, count):
    """That many lines of `deltas`, for an artifact."""
    return "".join(deltas(kind, count * 10)).splitlines(keepends=True)[:count]
