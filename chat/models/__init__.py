from chat.models.connections import ConnectionSettings
from chat.models.conversations import Checkpoint, Conversation, Message, QueuedPrompt, Repair
from chat.models.endpoint import ClientRepair, RemoteObject, Token
from chat.models.files import Attachment, RemoteFile
from chat.models.grants import ToolGrant
from chat.models.imports import ErasedConversation, ImportJob
from chat.models.invitations import Invitation
from chat.models.mcp import McpServer, McpSignIn
from chat.models.memories import Memory, MemoryChange, RecalledChat
from chat.models.people import Preferences
from chat.models.projects import Project, SavedPrompt
from chat.models.search import Erasure, Passage, Unindexed
from chat.models.shares import Share
from chat.models.site import SiteSettings
from chat.models.usage import Charge, DailyTotal, ErrorRecord, PersonalTotal, Price

__all__ = [
    "Attachment",
    "Charge",
    "Checkpoint",
    "ClientRepair",
    "ConnectionSettings",
    "Conversation",
    "DailyTotal",
    "ErasedConversation",
    "Erasure",
    "ErrorRecord",
    "ImportJob",
    "Invitation",
    "McpServer",
    "McpSignIn",
    "Memory",
    "MemoryChange",
    "Message",
    "Passage",
    "PersonalTotal",
    "Preferences",
    "Price",
    "Project",
    "QueuedPrompt",
    "RecalledChat",
    "RemoteFile",
    "RemoteObject",
    "Repair",
    "SavedPrompt",
    "Share",
    "SiteSettings",
    "Token",
    "ToolGrant",
    "Unindexed",
]
