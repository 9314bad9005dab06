from chat.models.conversations import Checkpoint, Conversation, Message, QueuedPrompt, Repair
from chat.models.files import Attachment, RemoteFile
from chat.models.people import Preferences
from chat.models.projects import Project, SavedPrompt
from chat.models.site import KnownServer, McpServer, SiteSettings

__all__ = [
    "Attachment",
    "Checkpoint",
    "Conversation",
    "KnownServer",
    "McpServer",
    "Message",
    "Preferences",
    "Project",
    "QueuedPrompt",
    "RemoteFile",
    "Repair",
    "SavedPrompt",
    "SiteSettings",
]
