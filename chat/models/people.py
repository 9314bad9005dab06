from django.conf import settings
from django.db import models


class Preferences(models.Model):
    class Theme(models.TextChoices):
        SYSTEM = "", "Follow the system"
        LIGHT = "light"
        DARK = "dark"

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True)
    # Null follows the site's default.
    strip_thinking_on_error = models.BooleanField(null=True, blank=True)
    instructions = models.TextField(blank=True)
    theme = models.CharField(max_length=5, choices=Theme, blank=True)
    tools = models.JSONField(default=list, blank=True)  # The switches that new chats start with.
    # Set by the administrator. Null follows the site's cap for each person.
    monthly_cap = models.DecimalField(max_digits=10, decimal_places=2, null=True, blank=True)
    storage_quota = models.FloatField(null=True, blank=True)  # In GB. Likewise.

    class Meta:
        verbose_name_plural = "preferences"

    def __str__(self) -> str:
        return f"Preferences of user {self.pk}"

    @staticmethod
    def of(user_id: int) -> "Preferences":
        return Preferences.objects.filter(user_id=user_id).first() or Preferences(user_id=user_id)
