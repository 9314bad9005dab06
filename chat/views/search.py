from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_safe

from chat import search
from chat.views.requests import user_id

LAST_PAGE = 10_000


@require_safe
def search_page(request: HttpRequest) -> HttpResponse:
    """With `only=results`, the part that changes as the person types."""
    text, number = request.GET.get("q", "").lstrip(), request.GET.get("page", "")[:9]
    page = min(max(int(number), 1), LAST_PAGE) if number.isdecimal() else 1
    context = {
        "query": text,
        "longest_query": search.LONGEST_QUERY,
        "page_number": page,
        "results": search.find(user_id(request), text, page),
    }
    only_results = request.GET.get("only") == "results"
    return render(request, "search/results.html" if only_results else "search/page.html", context)


urlpatterns = [path("search/", search_page, name="search")]
