"""Monkey patches for fairseq, each with its reason. Importing this package applies them.

A bug fix that changes no other result applies to the whole process. A change of behavior applies
only to runs that use one of the plugin's tasks.
"""

import logging
import warnings

# Importing fairseq calls `logging.basicConfig`, which would turn on logging for the whole calling
# program. That call has no effect while the root logger has a handler.
_temporary_handler = logging.NullHandler()
logging.root.addHandler(_temporary_handler)
from fairseq_syntax.fairseq_patches import (  # noqa: E402, F401
    data,
    flag_help,
    hub,
    loading,
    logs,
    optimization,
    resuming,
    saving,
    tools,
)

# isort: split
# Imported last, because its patches wrap those above.
from fairseq_syntax.fairseq_patches import progress  # noqa: E402, F401

logging.root.removeHandler(_temporary_handler)

# Otherwise every run warns about fairseq's use of Hydra, and about pinned memory without a GPU.
warnings.filterwarnings("ignore", module=r"hydra\.|fairseq\.dataclass\.utils")
warnings.filterwarnings("ignore", message=r"(?s).*hydra\.cc/docs")
warnings.filterwarnings("ignore", message="'pin_memory' argument is set as true")
