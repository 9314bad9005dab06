"""Storing the files of an import, and saying so when one cannot be."""

from chat import attachments
from chat.attachments.conversion.formats import NEVER_TEXT
from chat.models import Attachment
from chat.refusal import Refusal
from chat.transfer.limits import LARGEST_RECORD, MB
from chat.transfer.report import Report
from chat.transfer.sources import Member
from chat.transfer.threads import File


class FileKeeper:
    def __init__(self, owner_id: int, assets: dict[str, Member], report: Report) -> None:
        self.owner_id = owner_id
        self.assets = assets
        self.report = report

    def keep(self, file: File, notices: list[str], *, is_sent: bool = True) -> Attachment | None:
        """A file that is sent to Claude passes the same checks as an upload."""
        name = file.name[:200]
        try:
            content = self._content(file)
            if content is None:
                self.report.leave_out("Files that are missing from the export", name)
                notices.append(f"The file {name} is missing: the export holds only its name.")
                return None
            store = attachments.store if is_sent else attachments.store_generated
            suffix = ".txt" if file.is_extracted and NEVER_TEXT.search(file.name) else ""
            attachment = store(self.owner_id, file.name + suffix, content)
        except Refusal as refusal:
            self.report.leave_out(f"Files that were refused. {refusal}", name)
            notices.append(f"The file {name} was left out. {refusal}")
            return None
        self.report.files += 1
        return attachment

    def _content(self, file: File) -> bytes | None:
        member = self.assets.get(file.asset)
        if member is None:
            return file.content
        if member.size > LARGEST_RECORD:
            raise Refusal(f"It is larger than {LARGEST_RECORD // MB} MB.")
        return member.read()
