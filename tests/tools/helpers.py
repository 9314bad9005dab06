from uuid import uuid4

from chat.simulator import Script
from tests.support.tabs import blocks_sent


def call(name, /, **arguments):
    return {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": name, "input": arguments}


def calling(*calls, thought="I need a tool.", **options):
    """One round's response."""
    return Script(thinking=[thought], blocks=list(calls), **options)


def results_sent(request):
    """The text of each result in a request."""
    contents = [b["content"] for b in blocks_sent(request) if b["type"] == "tool_result"]
    return [c if isinstance(c, str) else "".join(b.get("text", "") for b in c) for c in contents]


def choices(tab):
    return [button.text_content() for button in tab.find(".//*[@class='approval']//button")]


def answer(tab, label):
    """Click a button on the first approval card that has it."""
    card = tab.find(f".//*[@class='approval'][.//button[text()='{label}']]")[0]
    (value,) = card.xpath(f".//button[text()='{label}']/@value")
    return tab.do("approve", message=tab.last.pk, call=card.get("data-call"), answer=str(value))
