"""Signs that Word stores as something other than text. Without its sign, 5 μg reads as 5 g."""

from string import ascii_letters
from typing import Any

from .word_lists import W

GREEK = "αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ"
# For each font, the characters whose places it takes, and what it draws there.
FONTS = {
    "Symbol": str.maketrans(ascii_letters + "-£³±´¸°¹»®¥<>+=", GREEK + "−≤≥±×÷°≠≈→∞<>+="),
    "Wingdings": str.maketrans("üûþý¨oà", "✓✗☑☒☐☐→"),
}
OFF = ("0", "false", "off")


def symbol(element: Any) -> str:
    place = int(element.get(f"{W}char", "0"), 16) & 0xFF
    sign = FONTS.get(element.get(f"{W}font"), {}).get(place)
    return chr(sign) if sign else "[Symbol]"


def check_box(element: Any) -> str:
    state = "checked" if element.find(f"{W}checked") is not None else "default"
    return "☒" if is_on(element.find(W + state)) else "☐"


def is_on(switch: Any) -> bool:
    return switch is not None and switch.get(f"{W}val") not in OFF
