from django import template

from chat.rendering.prompts import prompt_html

register = template.Library()
register.filter("with_code", prompt_html)
