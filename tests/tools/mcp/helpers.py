import lxml.html

from chat.models import McpServer

ON = {"tools": ["mcp:wiki"]}


def admin_page(name="wiki"):
    return f"/admin/chat/mcpserver/{McpServer.objects.get(name=name).pk}/change/"


def form_on(response):
    return lxml.html.fromstring(response.text).get_element_by_id("mcpserver_form")


def policies(form):
    """By tool, the name of its field and what is chosen in it."""
    rows = form.xpath(".//*[@class='mcp-tool']")
    return {row.findtext("strong"): row.xpath(".//input[@checked]")[0] for row in rows}


def choose(admin, form=None, server="wiki", **chosen):
    """Save the server's page with these policies for its tools, or values for its fields."""
    form = form_on(admin.get(admin_page(server))) if form is None else form
    fields = {tool: radio.name for tool, radio in policies(form).items()}
    edits = {fields.get(name, name): value for name, value in chosen.items()}
    return admin.post(admin_page(server), dict(form.form_values()) | edits)


def chosen(admin):
    return {tool: r.get("value") for tool, r in policies(form_on(admin.get(admin_page()))).items()}


def names_sent(request):
    return [tool["name"] for tool in request.body.get("tools", []) if "__" in tool.get("name", "")]
