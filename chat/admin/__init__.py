from django.contrib import admin

from chat.admin import dashboard, logs, mcp, prices, settings, users

__all__ = ["dashboard", "logs", "mcp", "prices", "settings", "users"]

admin.site.site_header = admin.site.site_title = "Threadmend"
admin.site.index_title = "Administration"
admin.site.enable_nav_sidebar = False  # The header lists every page.
