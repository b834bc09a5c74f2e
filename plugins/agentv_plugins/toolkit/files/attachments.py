"""How a model is given a file that goes with a prompt."""

from __future__ import annotations

import mimetypes

from agentv_core import Attachment
from agentv_plugins.toolkit.files.references import read_text


def media_type(file: Attachment) -> str | None:
    """The type of an image or a PDF. A model is given these whole, as they have no text."""
    kind = mimetypes.guess_type(file.path.name)[0] or ""
    is_image = kind.startswith("image/") and "svg" not in kind
    return kind if is_image or kind == "application/pdf" else None


def quoted_file(file: Attachment) -> str:
    """The file's text, in tags that name it. Raises `SuiteError` if it cannot be read as text."""
    return f'<file path="{file.name}">\n{read_text(file.path)}\n</file>'
