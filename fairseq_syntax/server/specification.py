"""The description of the HTTP API in Swagger 2.0, which LibreTranslate serves at `/spec`."""

from typing import Any

from fairseq_syntax import __version__

_FIELDS: dict[str, dict[str, Any]] = {
    "q": {"type": "string", "required": True, "description": "Text. In JSON, also a list of texts"},
    "file": {"type": "file", "required": True, "description": "A document"},
    "source": {"type": "string", "default": "auto", "description": "A code of /languages"},
    "target": {"type": "string", "required": True, "description": "A code of /languages"},
    "format": {"type": "string", "default": "text", "enum": ["text", "html"]},
    "alternatives": {
        "type": "integer",
        "minimum": 0,
        "description": "The number of further translations",
    },
    "report": {"type": "boolean", "description": "List the segments that need review"},
    "keep_layout": {"type": "boolean", "description": "Keep the direction, fonts and language"},
    "column": {"type": "string", "description": "The column of a table"},
    "corrections": {"type": "string", "description": "A JSON object from words to spellings"},
}
# The method, the summary and the fields of each path.
_OPERATIONS = {
    "/translate": (
        "post",
        "Translate or convert text",
        "q source target format alternatives report keep_layout",
    ),
    "/translate_file": (
        "post",
        "Translate or convert a document",
        "file source target column corrections report keep_layout",
    ),
    "/alternatives": (
        "post",
        "List the spellings of ambiguous words",
        "q source target corrections",
    ),
    "/detect": ("post", "Detect the language of a text", "q"),
    "/languages": ("get", "List the languages and their targets", ""),
    "/frontend/settings": ("get", "Return the limits and the supported files", ""),
    "/health": ("get", "Report whether the server accepts requests", ""),
}


def create_specification() -> dict[str, Any]:
    paths = {
        path: {
            method: {
                "summary": summary,
                "consumes": ["multipart/form-data"],
                "parameters": [
                    {"name": name, "in": "formData", **_FIELDS[name]} for name in fields.split()
                ],
                "responses": {
                    "200": {"description": "The result"},
                    "default": {"description": "An object with the field error"},
                },
            }
        }
        for path, (method, summary, fields) in _OPERATIONS.items()
    }
    return {
        "swagger": "2.0",
        "info": {"title": "fairseq-syntax", "version": __version__},
        "produces": ["application/json"],
        "paths": paths,
    }
