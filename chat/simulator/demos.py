"""Canned Markdown answers, chosen by words in the prompt."""

import re

_PLAIN = """\
This reply is **simulated**: no model read your message, and nothing left this machine. \
With an API key, Claude answers here instead.

Until then, put one of these words in a message to see what the chat can show:

- **markdown**, **maths** or **diagram** for formatted text
- **a document** or **a React chart** to work on beside the chat, and then **change** it
- **html** or **svg** for a code block with a preview
- **long** for a reply that leaves time to press Stop
- **search**, **fetch** or **plot**, with that tool switched on"""

_MARKDOWN = '''\
## Three ways to mend a thread

| Method | Best for | Minutes |
|---|---|--:|
| Darning | Worn heels and elbows | 30 |
| Patching | Holes wider than a coin | 20 |
| Whip stitch | Split seams | 5 |

To choose, look at **how wide** the hole is and *where* it sits, or call `choose_repair`:

```python
def choose_repair(width_mm: float, on_seam: bool) -> str:
    """Pick the smallest repair that will hold."""
    if on_seam:
        return "whip stitch"
    return "patch" if width_mm > 25 else "darn"
```

1. Trim the loose ends.
2. Anchor the thread in sound cloth.
3. Work from the edge inwards.

- [x] Find a needle
- [ ] Read [an example page](https://example.com/mending)'''

_MATHS = r"""The roots of $ax^2 + bx + c = 0$ are

$$x = \frac{-b \pm \sqrt{b^2 - 4ac}}{2a}$$

and the area under the bell curve is

$$\int_{-\infty}^{\infty} e^{-x^2}\,dx = \sqrt{\pi}$$

Prices stay prices: a needle costs $2 and a reel of thread $5."""

_DIAGRAM = """\
```mermaid
flowchart LR
    A[Send a message] --> B{Accepted?}
    B -->|Yes| C[Stream the reply]
    B -->|No| D[Make the smallest repair]
    D --> A
```"""

_HTML = """\
```html
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Stitch counter, version {turn}</title>
<style>
  body {{ font: 18px system-ui; text-align: center; padding: 2rem; }}
  output {{ display: block; font-size: 4rem; margin: 1rem; }}
  button {{ font: inherit; padding: .6em 1.4em; border: 0; border-radius: .5em;
           color: white; background: hsl({hue} 60% 28%); cursor: pointer; }}
</style>
<h1>Stitch counter, version {turn}</h1>
<output>0</output>
<button>Add {turn}</button>
<script>
  const total = document.querySelector("output");
  document.querySelector("button").addEventListener("click", () => {{
    total.value = Number(total.value) + {turn};
  }});
</script>
</html>
```"""

_SVG = """\
```svg
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 240 120" role="img">
  <title>A running stitch, version {turn}</title>
  <rect width="240" height="120" rx="12" fill="hsl({hue} 50% 92%)"/>
  <path d="M20 60 Q70 0 120 60 T220 60" fill="none" stroke="hsl({hue} 60% 35%)"
        stroke-width="5" stroke-linecap="round" stroke-dasharray="12 10"/>
</svg>
```"""

_GARMENTS = ("sock", "sleeve", "collar", "pocket", "hem", "blanket", "glove", "sail", "tent", "bag")
_CHAPTER = """\
### {number}. Mending a {garment}

Hold the {garment} up to the light and find where the cloth is still sound. A repair that starts \
in worn fabric tears out at the first pull, so begin a finger's width further back than seems \
necessary, and choose a thread no stronger than the one it replaces.

Lay the first rows side by side, loosely enough to survive a wash. Then turn the work and weave \
across them, over one and under the next, until the gap has closed. Take out only what has to go: \
the rest of the {garment} has been doing its job all along."""


def mentions(prompt: str, words: str) -> bool:
    return re.search(rf"\b(?:{words})\b", prompt, re.IGNORECASE) is not None


def answer(prompt: str, turn: int) -> str:
    look = {"turn": turn, "hue": (150 + turn * 47) % 360}
    chapters = (_CHAPTER.format(number=n, garment=name) for n, name in enumerate(_GARMENTS, 1))
    samples = {
        "markdown|tables?|code": _MARKDOWN,
        "maths?": _MATHS,
        "diagrams?|mermaid": _DIAGRAM,
        "html|artifacts?": _HTML.format(**look),
        "svg": _SVG.format(**look),
        "long": "\n\n".join(chapters),
    }
    chosen = [sample for words, sample in samples.items() if mentions(prompt, words)]
    if not chosen:
        return _PLAIN
    return "\n\n".join(["This reply is **simulated**, so here is a ready-made sample.", *chosen])
