from django.urls import URLPattern, URLResolver, include, path

urlpatterns: list[URLPattern | URLResolver] = [
    path("", include("chat.views.accounts")),
    path("", include("chat.views.first_run")),
    path("", include("chat.views.settings")),
    path("", include("chat.views.health")),
]
